//go:build purego || !(amd64 || arm64)

package tensor

func supported() []set { return []set{setPlain} }
