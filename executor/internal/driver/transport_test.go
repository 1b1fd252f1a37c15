package driver

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/plan/plan/schema/maxsize"
)

func TestAnEndlessReplyIsCutOff(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		block := make([]byte, 1<<20)
		for {
			if _, err := w.Write(block); err != nil {
				return
			}
		}
	}))
	defer server.Close()
	client := http.Client{Transport: LimitedTransport{&http.Transport{}}}
	response, err := client.Get(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	size, err := io.Copy(io.Discard, response.Body)
	if size != int64(maxsize.Reply) || err == nil || err.Error() != "the reply is larger than 256 MiB" {
		t.Errorf("read %d bytes, and then: %v", size, err)
	}
}
