module github.com/cdnasim/cdnasim

go 1.25.14

require (
	github.com/stretchr/testify v1.12.1 // indirect
	golang.org/x/sys v0.41.0 // indirect
)
