package directives

//secretflow:secret
type seed [4]byte

type inner struct{ n int }

type holder struct {
	//secretflow:secret b
	a, b   int
	*inner //secretflow:secret
}

func types(s seed, all []seed, h holder) {
	println(s[0])      // want `it comes from type seed`
	println(all[0][0]) // want `it comes from type seed`
	println(h.a)
	println(h.b) // want `it comes from field b`
	println(h.n) // want `it comes from field inner`
}

//secretflow:secret x
func parameter(x, y int) int {
	println(y)
	println(x) // want `it comes from x of parameter`
	return x
}

//secretflow:secret return
func result() int { return 4 }

//secretflow:secret private
func named() (public, private int) { return 1, 2 }

//secretflow:secret dst
func draw(dst []byte) {}

// Only callers that pass a secret get one back.
//
//secretflow:accepts x
func accepting(x int) int {
	println(x) // want `it comes from x of accepting`
	return x
}

func callers(buffer []byte) {
	println(parameter(1, 2)) // want `x of parameter`
	println(result())        // want `the result of result`
	public, private := named()
	println(public)
	println(private) // want `private of named`
	draw(buffer)
	println(buffer[0]) // want `dst of draw`
	println(accepting(1))
}

func variables(read func() int) {
	code := read() //secretflow:secret
	println(code)  // want `it comes from variable code`
	//secretflow:secret
	literal := "hunter2"
	println(literal) // want `it comes from variable literal`
	println("hunter2")
	var array [4]int  //secretflow:secret
	println(array[1]) // want `it comes from variable array`
}
