package directives

// secretflow:secret // want `misspelt directive`
var spaced int

var swapped int //secertflow:secret // want `misspelt directive`

var unknown int //secretflow:secrte // want `unknown directive`

//secretflow:secret // want `misplaced directive: put it just above`

//secretflow:secret // want `misplaced directive: secret is for`
const constant = 1

//secretflow:secret // want `misplaced directive: secret is for`
type alias = int

//secretflow:declassify value: no // want `misplaced directive: a declassification is for`
type public int

//secretflow:accepts x // want `misplaced directive: accepts is for`
var x int

//secretflow:secret // want `secret needs the names`
//secretflow:secret y // want `names "y", which is not declared here`
//secretflow:writes x // want `misplaced directive: writes is for`
func faulty(x []int) {
	//secretflow:declassify log // want `needs a reason`
	println(pin) // want `a log`
	//secretflow:declassify log: // want `needs a reason`
	println(pin) // want `a log`
	//secretflow:declassify all: why not // want `cannot declassify "all"`
	println(pin) // want `a log`
	//secretflow:secret // want `misplaced directive: secret is for`
	println()
}
