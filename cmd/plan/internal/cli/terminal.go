package cli

import (
	"os"

	"golang.org/x/term"
)

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

func wantsColor(stream any) bool { return isTerminal(stream) && os.Getenv("NO_COLOR") == "" }
