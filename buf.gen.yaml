# Run by `go generate` in this folder.
version: v2
inputs:
  - directory: .
    paths: [internal/wire, internal/format]
plugins:
  - local: [go, tool, protoc-gen-go]
    out: .
    opt: paths=source_relative
  - local: [go, tool, protoc-gen-connect-go]
    out: .
    opt: [paths=source_relative, package_suffix=]
