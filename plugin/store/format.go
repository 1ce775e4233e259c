package store

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// Every Secret of the store has one key, whose value is gzipped:
//
//	helm-lifecycle/VERSION\n
//	one line of JSON, the header\n
//	a body
//
// An entry of format 1 has the Entry as its header. Its body is the objects'
// texts end to end, in the sizes that the header gives, so that serving them
// needs no parsing. Format 2, in split.go, spreads the same over several
// Secrets. Whatever does not need that is written in format 1, which every
// version of the plugin reads.
const (
	dataKey = "data"
	magic   = "helm-lifecycle/"
	format1 = "1"
	format2 = "2"

	// maxPacked is what a Secret may hold.
	maxPacked   = 1 << 20
	maxUnpacked = 96 << 20
	// maxWhole is the compressed size up to which an entry is one Secret.
	maxWhole = 64 << 10
)

var (
	errCutShort = errors.New("it is cut short")
	errHeader   = errors.New("its header is damaged")
)

type entryHeader struct {
	Entry
	Sizes []int `json:"sizes"`
	// CarriedSizes is set in format 2, where the bodies of Carried follow the objects' texts.
	CarriedSizes []int `json:"carriedSizes,omitempty"`
}

// encodeEntry returns the data of an entry's own Secret, and the pieces that it refers to.
func encodeEntry(r Release, e *Entry) ([]byte, []piece, error) {
	header := entryHeader{Entry: *e, Sizes: make([]int, len(e.Objects))}
	texts, size := make([]string, len(e.Objects)), 0
	for i, o := range e.Objects {
		header.Sizes[i], texts[i] = len(o.Text), o.Text
		size += len(o.Text)
	}
	// Compressing a large entry only to measure it would take longer than all the rest.
	if size <= maxPacked {
		data, err := pack(header, texts...)
		if err != nil || len(data) <= maxWhole {
			return data, nil, err
		}
	}
	header.Carried = slices.Clone(e.Carried)
	for i, carried := range e.Carried {
		header.CarriedSizes, texts = append(header.CarriedSizes, len(carried.Body)), append(texts, carried.Body)
		header.Carried[i].Body = ""
	}
	line, err := json.Marshal(header)
	if err != nil {
		return nil, nil, err
	}
	return split(r, string(line), texts)
}

// decodeEntry takes the header and the body of format 1, or those that join has put together.
func decodeEntry(line, body string) (*Entry, error) {
	var header entryHeader
	if json.Unmarshal([]byte(line), &header) != nil {
		return nil, errHeader
	}
	var texts []*string
	for i := range header.Objects {
		texts = append(texts, &header.Objects[i].Text)
	}
	if header.CarriedSizes != nil {
		for i := range header.Carried {
			texts = append(texts, &header.Carried[i].Body)
		}
	}
	sizes := slices.Concat(header.Sizes, header.CarriedSizes)
	if len(header.Sizes) != len(header.Objects) || len(sizes) != len(texts) {
		return nil, errors.New("its sizes do not match its objects")
	}
	for i, size := range sizes {
		if size < 0 || size > len(body) {
			return nil, errCutShort
		}
		*texts[i], body = body[:size], body[size:]
	}
	return &header.Entry, nil
}

// pack writes format 1.
func pack(header any, texts ...string) ([]byte, error) { return packAs(format1, header, texts...) }

func packAs(version string, header any, texts ...string) ([]byte, error) {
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

// unpack reads a Secret that is always of format 1, and returns its body.
func unpack(data []byte, header any) (string, error) {
	found, err := open(data, format1)
	if err != nil {
		return "", err
	}
	return found.body, found.decode(header)
}

// envelope is the content of one Secret.
type envelope struct{ version, header, body string }

// open accepts the given versions. Its errors quote nothing of the content.
func open(data []byte, versions ...string) (envelope, error) {
	r, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return envelope{}, err
	}
	var text strings.Builder
	text.Grow(min(int(binary.LittleEndian.Uint32(data[len(data)-4:])), maxUnpacked)) // gzip ends with the size
	if _, err := io.Copy(&text, io.LimitReader(r, maxUnpacked+1)); err != nil {
		return envelope{}, err
	}
	first, rest, _ := strings.Cut(text.String(), "\n")
	version, ours := strings.CutPrefix(first, magic)
	switch {
	case text.Len() > maxUnpacked:
		return envelope{}, fmt.Errorf("it unpacks to more than %d MiB", maxUnpacked>>20)
	case !ours:
		return envelope{}, errHeader
	case !slices.Contains(versions, version):
		return envelope{}, errors.New("a later version of the plugin wrote it: upgrade the plugin")
	}
	header, body, _ := strings.Cut(rest, "\n")
	return envelope{version, header, body}, nil
}

// decode drops the JSON library's error, which can quote a value.
func (e envelope) decode(header any) error {
	if json.Unmarshal([]byte(e.header), header) != nil {
		return errHeader
	}
	return nil
}
