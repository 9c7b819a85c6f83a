package quiet

func testsMayPrint(u *user) { println(u.key[0]) }
