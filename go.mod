module github.com/cdnasim/cdnasim

go 1.25
