package main

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"image"
	"image/png"
	"math/big"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/crypto/ssh"

	"github.com/sottodb/sotto/internal/transformer/toy"
)

// scriptCommands are what transcripts can use beyond testscript's own.
var scriptCommands = map[string]func(*testscript.TestScript, bool, []string){
	"exits":       scriptExits,
	"capture":     scriptCapture,
	"await":       scriptAwait,
	"empty":       scriptEmpty,
	"rows":        scriptRows,
	"model":       scriptModel,
	"picture":     scriptPicture,
	"damage":      scriptDamage,
	"sshkey":      scriptSSHKey,
	"certificate": scriptCertificate,
}

// exits CODE PROGRAM ARG... runs a program that must fail with that code and say
// why in its last line.
func scriptExits(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("got %v, want exit status %s", err, args[0])
	}
	if !regexp.MustCompile(`(^|\n)sotto: .+\n$`).MatchString(ts.ReadFile("stderr")) {
		ts.Fatalf("the last line is not an error")
	}
}

// capture VARIABLE FILE PATTERN sets a variable to the first match.
func scriptCapture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile(args[2]).FindString(ts.ReadFile(args[1]))
	if match == "" {
		ts.Fatalf("no match for %s in %s", args[2], args[1])
	}
	ts.Setenv(args[0], match)
}

// await FILE PATTERN waits for a background program to write a match.
func scriptAwait(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile(args[1])
	if !eventually(func() bool { data, _ := os.ReadFile(ts.MkAbs(args[0])); return pattern.Match(data) }) {
		ts.Fatalf("no match for %s in %s", args[1], args[0])
	}
}

// empty FOLDER... requires folders with nothing in them.
func scriptEmpty(ts *testscript.TestScript, _ bool, args []string) {
	for _, folder := range args {
		if entries, err := os.ReadDir(ts.MkAbs(folder)); err != nil || len(entries) > 0 {
			ts.Fatalf("%s holds %v (%v)", folder, entries, err)
		}
	}
}

// rows FILE COUNT writes JSON Lines with no ids. Row i is the point (i, 1, 0, 0).
func scriptRows(ts *testscript.TestScript, _ bool, args []string) {
	count, err := strconv.Atoi(args[1])
	ts.Check(err)
	var lines []byte
	for i := range count {
		lines = fmt.Appendf(lines, `{"vector": [%d, 1, 0, 0], "metadata": {"n": %[1]d}, "document": "row %[1]d"}`+"\n", i)
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), lines, 0o600))
}

// model bert|dino FOLDER SEED writes a small model with random weights.
func scriptModel(ts *testscript.TestScript, _ bool, args []string) {
	seed, err := strconv.ParseUint(args[2], 10, 64)
	ts.Check(err)
	model := toy.BERT(toy.Small, seed)
	if args[0] == "dino" {
		model = toy.DINO(toy.Small, seed)
	}
	ts.Check(model.Save(ts.MkAbs(args[1])))
}

// picture FILE RRGGBB writes a PNG of one colour.
func scriptPicture(ts *testscript.TestScript, _ bool, args []string) {
	colour, err := hex.DecodeString(args[1] + "ff")
	ts.Check(err)
	var file bytes.Buffer
	ts.Check(png.Encode(&file, &image.RGBA{Pix: bytes.Repeat(colour, 30*20), Stride: 4 * 30, Rect: image.Rect(0, 0, 30, 20)}))
	ts.Check(os.MkdirAll(filepath.Dir(ts.MkAbs(args[0])), 0o700))
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), file.Bytes(), 0o600))
}

// damage FOLDER largest|all flips a byte in those files.
func scriptDamage(ts *testscript.TestScript, _ bool, args []string) {
	paths, err := filepath.Glob(filepath.Join(ts.MkAbs(args[0]), "*"))
	ts.Check(err)
	if args[1] == "largest" {
		paths = []string{slices.MaxFunc(paths, func(a, b string) int { return cmp.Compare(len(ts.ReadFile(a)), len(ts.ReadFile(b))) })}
	}
	for _, path := range paths {
		data := []byte(ts.ReadFile(path))
		data[len(data)/2] ^= 1
		ts.Check(os.Remove(path)) // it may be read-only
		ts.Check(os.WriteFile(path, data, 0o600))
	}
}

// sshkey ed25519|rsa FILE writes FILE and FILE.pub as ssh-keygen would.
func scriptSSHKey(ts *testscript.TestScript, _ bool, args []string) {
	var key any
	var err error
	if args[0] == "rsa" {
		key, err = rsa.GenerateKey(rand.Reader, 2048)
	} else {
		_, key, err = ed25519.GenerateKey(nil)
	}
	ts.Check(err)
	private, err := ssh.MarshalPrivateKey(key, "")
	ts.Check(err)
	signer, err := ssh.NewSignerFromKey(key)
	ts.Check(err)
	public := strings.TrimSpace(string(ssh.MarshalAuthorizedKey(signer.PublicKey()))) + " someone@example\n"
	writePEM(ts, args[1], private)
	ts.Check(os.WriteFile(ts.MkAbs(args[1]+".pub"), []byte(public), 0o600))
}

// certificate CERT KEY writes a self-signed certificate for loopback.
func scriptCertificate(ts *testscript.TestScript, _ bool, args []string) {
	public, private, err := ed25519.GenerateKey(nil)
	ts.Check(err)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	ts.Check(err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	ts.Check(err)
	writePEM(ts, args[0], &pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	writePEM(ts, args[1], &pem.Block{Type: "PRIVATE KEY", Bytes: key})
}

func writePEM(ts *testscript.TestScript, file string, block *pem.Block) {
	ts.Check(os.WriteFile(ts.MkAbs(file), pem.EncodeToMemory(block), 0o600))
}
