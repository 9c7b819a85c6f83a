package listed

//secretflow:secret pin
func check(pin int) {
	//secretflow:declassify branch: the caller learns the verdict // want `^branch: the caller learns the verdict$`
	if pin == 0 {
		println(pin)
	}
}
