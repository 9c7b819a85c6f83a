package picture

import (
	"image"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestAgainstPillow(t *testing.T) {
	if err := exec.Command("python3", "-c", "import numpy, PIL").Run(); err != nil {
		t.Skip("needs python3 with numpy and pillow:", err)
	}
	script, _ := filepath.Abs("testdata/write.py")
	t.Chdir(t.TempDir())
	if out, err := exec.Command("python3", script).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	open := func(path string) (image.Image, []byte) {
		data, _ := os.ReadFile(path)
		img, err := Decode(data)
		if err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		return img, data
	}
	wants, _ := filepath.Glob("*.want")
	squares, _ := filepath.Glob("*.square")
	if len(wants) < 40 || len(squares) < 6 {
		t.Fatalf("only %d pictures and %d squares", len(wants), len(squares))
	}
	for _, path := range wants {
		name := strings.TrimSuffix(path, ".want")
		got, data := open(name)
		want, _ := open(path)
		tolerance := 1
		if ext := filepath.Ext(name); ext == ".jpg" || ext == ".webp" && !strings.Contains(name, "lossless") {
			tolerance = 4 // decoders round differently
		}
		if name == "clear.webp" || name == "corner.webp" {
			tolerance = 8 // chroma is not interpolated where there is transparency
		}
		if d := difference(got, want); d > tolerance {
			t.Errorf("%s is off by %d levels", name, d)
		}
		if _, err := Decode(data[:len(data)/4]); err == nil && !strings.HasPrefix(name, "animated") && !strings.HasPrefix(name, "corner") {
			t.Errorf("a quarter of %s gave no error", name)
		}
	}
	for _, path := range squares {
		img, _ := open(strings.TrimSuffix(path, ".square"))
		want, _ := open(path)
		if d := difference(Square(img, 256, 224), want); d > 2 || d > 0 && !strings.HasPrefix(path, "tall") {
			t.Errorf("%s is off by %d levels", path, d)
		}
	}
}
