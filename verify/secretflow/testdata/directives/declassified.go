package directives // want package:"graphs"

var pin int //secretflow:secret

func oneUse(table []int) {
	//secretflow:declassify branch: only this branch
	if pin > 0 {
		if pin > 1 { // want `a branch`
			println(pin) // want `a log`
		}
	}
	//secretflow:declassify index: the entry is still secret
	entry := table[pin]
	println(entry) // want `a log`
	//secretflow:declassify timing: it does not cover a log
	println(table[pin/entry]) // want `a log`
}

func sign(x int) int {
	if x < 0 {
		return -1
	}
	return 1
}

func atACall() {
	sign(pin) //secretflow:declassify branch: it covers what is called, for this call alone
}

func noisy(x int) int {
	println(x) // want `a log`
	return x
}

//secretflow:declassify value: the results are public
func masked(mask int) int { return pin ^ mask }

type sized struct {
	words []int
	bits  int //secretflow:declassify value: the size is public
}

func values(out []int) {
	//secretflow:declassify value: what is called is still checked
	low := noisy(pin) & 1
	out[0] = pin + 1 //secretflow:declassify value: what is written is public
	s := sized{[]int{pin}, pin}
	println(low, out[0], masked(1), s.bits)
	println(s.words[0]) // want `a log`
	println(pin)        // want `a log`
}

func idle(n int) int {
	//secretflow:declassify branch: n is public // want `"branch" declassifies nothing here`
	if n > 0 {
		n++ //secretflow:declassify value: so it is here // want `"value" declassifies nothing here`
	}
	//secretflow:declassify branch, index: half of it is idle // want `"index" declassifies nothing here`
	if pin > 0 {
		return 0
	}
	return n
}
