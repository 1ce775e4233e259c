package store

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

// Every Secret of the store has one key, whose value is gzipped:
//
//	helm-lifecycle/1\n
//	one line of JSON\n
//	for an entry, the objects' texts end to end, in the sizes that the JSON gives
//
// The texts stay outside the JSON so that serving them needs no parsing.
const (
	dataKey = "data"
	magic   = "helm-lifecycle/"
	version = "1"

	// maxPacked is what a Secret may hold.
	maxPacked   = 1 << 20
	maxUnpacked = 96 << 20
)

type entryHeader struct {
	Entry
	Sizes []int `json:"sizes"`
}

func encodeEntry(e *Entry) ([]byte, error) {
	header := entryHeader{Entry: *e, Sizes: make([]int, len(e.Objects))}
	texts := make([]string, len(e.Objects))
	for i, o := range e.Objects {
		header.Sizes[i], texts[i] = len(o.Text), o.Text
	}
	data, err := pack(header, texts...)
	if err == nil && len(data) > maxPacked {
		err = fmt.Errorf("the release takes %d KiB compressed, over the limit of %d KiB that a Secret holds: "+
			"set skip-crds and deploy the CRDs apart, or split the chart", len(data)>>10, maxPacked>>10)
	}
	return data, err
}

func decodeEntry(data []byte) (*Entry, error) {
	var header entryHeader
	body, err := unpack(data, &header)
	if err != nil {
		return nil, err
	}
	if len(header.Sizes) != len(header.Objects) {
		return nil, errors.New("its sizes do not match its objects")
	}
	for i, size := range header.Sizes {
		if size < 0 || size > len(body) {
			return nil, errors.New("it is cut short")
		}
		header.Objects[i].Text, body = body[:size], body[size:]
	}
	return &header.Entry, nil
}

func pack(header any, texts ...string) ([]byte, error) {
	line, err := json.Marshal(header)
	if err != nil {
		return nil, err
	}
	var data bytes.Buffer
	w := gzip.NewWriter(&data)
	for _, text := range append([]string{magic, version, "\n", string(line), "\n"}, texts...) {
		if _, err := io.WriteString(w, text); err != nil {
			return nil, err
		}
	}
	err = w.Close()
	return data.Bytes(), err
}

// unpack returns what follows the header. Its errors quote nothing of the content.
func unpack(data []byte, header any) (string, error) {
	r, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return "", err
	}
	var text strings.Builder
	text.Grow(min(int(binary.LittleEndian.Uint32(data[len(data)-4:])), maxUnpacked)) // gzip ends with the size
	if _, err := io.Copy(&text, io.LimitReader(r, maxUnpacked+1)); err != nil {
		return "", err
	}
	first, rest, _ := strings.Cut(text.String(), "\n")
	line, body, _ := strings.Cut(rest, "\n")
	switch found, ours := strings.CutPrefix(first, magic); {
	case text.Len() > maxUnpacked:
		return "", fmt.Errorf("it unpacks to more than %d MiB", maxUnpacked>>20)
	case ours && found != version:
		return "", errors.New("a later version of the plugin wrote it: upgrade the plugin")
	case !ours || json.Unmarshal([]byte(line), header) != nil:
		return "", errors.New("its header is damaged")
	}
	return body, nil
}
