package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/kinds"
	"github.com/plan/plan/schema/maxsize"
)

// readFile reads a document; "-" is standard input.
func (a *app) readFile(path string) (data []byte, err error) {
	if path == "-" {
		data, err = maxsize.Document.Read(a.stdin)
	} else {
		data, err = maxsize.Document.ReadFile(path)
	}
	if err != nil {
		return nil, fileError(path, err)
	}
	return data, nil
}

func (a *app) readPlan(path string) (*schema.Plan, error) {
	data, err := a.readFile(path)
	if err != nil {
		return nil, err
	}
	plan, err := kinds.ReadPlan(data)
	if err != nil {
		return nil, fileError(path, err)
	}
	return plan, nil
}

func fileError(path string, err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	if path == "-" {
		path = "standard input"
	}
	return fmt.Errorf("%s: %w", path, err)
}

// printJSON writes a document to standard output.
func (a *app) printJSON(document any) error {
	out := bufio.NewWriterSize(a.stdout, 256<<10)
	err := schema.EncodeTo(printableJSON{out}, document)
	if err == nil {
		err = out.Flush()
	}
	if _, unwritten := errors.AsType[*fs.PathError](err); unwritten {
		return fileError("standard output", err)
	}
	return err
}

// printableJSON passes JSON on with escapes for what a terminal would act on or hide. The encoder writes whole strings.
type printableJSON struct{ out io.Writer }

func (p printableJSON) Write(data []byte) (int, error) {
	if _, err := p.out.Write(schema.PrintableJSON(data)); err != nil {
		return 0, err
	}
	return len(data), nil
}
