package secretflow

import (
	"go/types"
	"path"
	"strings"
)

// A behaviour is what a function does with secrets, where its body is not read.
type behaviour uint8

const (
	// unknown code may take any time, pass any argument to any result, and write it through any other.
	unknown behaviour = iota
	// computes passes its arguments to its results and to parameters named dst or out. A
	// method that returns only its receiver or an error also passes them to its receiver.
	computes
	// computesInVariableTime is that, and leaks them.
	computesInVariableTime
	// hides has no output that tells of a secret: a ciphertext, a signature, a public key, a size.
	hides
	// fillsFirst and fillsLast compute into that parameter, and return only counts.
	fillsFirst
	fillsLast
	// decodes is fillsLast in variable time.
	decodes
	// carries is generic, and moves values without looking inside them.
	carries
	sends
	logs
	fails
)

// knowledge is by function, Type.Method or *.Method within a package, and then by package.
// A package without an entry has that of the nearest folder above it.
var knowledge = index(map[behaviour]string{
	computes: `
		crypto hash math io bufio encoding/binary unsafe reflect errors time sync/atomic sync:Map.*
		bytes:Clone,Join,Repeat,NewReader,NewBuffer,NewBufferString,Buffer.Bytes,Buffer.String,Buffer.Next
		strings:Clone,Join,Repeat,NewReader,Builder.String
		golang.org/x/crypto filippo.io/age filippo.io/nistec filippo.io/edwards25519 filippo.io/bigmod`,
	computesInVariableTime: `
		math/big bytes strings strconv sort regexp unicode fmt encoding compress text html path net/url
		google.golang.org/protobuf golang.org/x/text
		math:Exp,Exp2,Log,Log2,Log10,Pow,Mod,Sqrt,Sin,Cos,Tan,Ldexp,Frexp,Max,Min
		math/rand:*.Perm math/bits:Div,Div32,Div64,Rem,Rem32,Rem64 reflect:DeepEqual time:Sleep,After,NewTimer
		encoding/binary:AppendUvarint,AppendVarint,Uvarint,Varint`,
	hides: `
		sync context runtime
		crypto:*.Seal,*.Open,*.Sign,*.Public,*.PublicKey,*.Size,*.BlockSize,*.NonceSize,*.Overhead
		crypto/hmac:Equal crypto/ed25519:Sign,Verify crypto/ecdsa:Sign,SignASN1 crypto/hpke:Seal,Open
		crypto/rsa:SignPSS,SignPKCS1v15,EncryptOAEP,EncryptPKCS1v15 crypto/mlkem:*.EncapsulationKey
		hash:*.Size,*.BlockSize bytes:*.Len,*.Cap strings:*.Len,*.Cap
		golang.org/x/crypto:Seal,Open,*.PublicKey,*.Sign
		filippo.io/age:Encrypt,EncryptReader,Decrypt,*.Recipient,*.Wrap`,
	fillsFirst: `
		encoding/binary:*.PutUint16,*.PutUint32,*.PutUint64,PutUvarint,PutVarint,Encode
		crypto/subtle:XORBytes io:*.Read,*.ReadAt bytes:*.Read,*.ReadAt strings:*.Read bufio:*.Read
		crypto:*.Read hash:*.Read math/rand:*.Read
		net:*.Read os:*.Read,*.ReadAt crypto/tls:Conn.Read`,
	fillsLast: `io:ReadFull encoding/binary:Read,Decode`,
	decodes: `
		encoding:Unmarshal,*.Decode google.golang.org/protobuf:Unmarshal,*.Unmarshal math/big:Int.FillBytes`,
	carries: `slices maps cmp iter sync:OnceValue,OnceValues sync/atomic:Pointer.*`,
	sends: `
		net os syscall crypto/tls:Conn.* connectrpc.com google.golang.org/grpc golang.org/x/net
		encoding:Encoder.Encode database/sql`,
	logs:  `log testing expvar fmt:Print,Printf,Println go.uber.org/zap github.com/sirupsen/logrus github.com/rs/zerolog`,
	fails: `errors:New fmt:Errorf`,
})

func index(lists map[behaviour]string) map[string]behaviour {
	known := map[string]behaviour{}
	for b, list := range lists {
		for entry := range strings.FieldsSeq(list) {
			pkg, names, _ := strings.Cut(entry, ":")
			for name := range strings.SplitSeq(names, ",") {
				known[pkg+":"+name] = b
			}
		}
	}
	return known
}

func behaviourOf(f *types.Func) behaviour {
	names := []string{f.Name()}
	if receiver := f.Signature().Recv(); receiver != nil {
		t := strings.TrimPrefix(typeName(receiver.Type()), f.Pkg().Path()+".")
		names = []string{t + "." + f.Name(), "*." + f.Name(), t + ".*"}
	}
	for _, names := range [][]string{names, {""}} {
		for pkg := f.Pkg().Path(); pkg != "."; pkg = path.Dir(pkg) {
			for _, name := range names {
				if b, ok := knowledge[pkg+":"+name]; ok {
					return b
				}
			}
		}
	}
	return unknown
}
