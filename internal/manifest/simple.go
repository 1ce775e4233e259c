package manifest

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v2"
)

// isSimple reports whether a document is valid YAML of the plain, indented kind
// that nearly all templates give. It only saves time: the library takes ten
// times as long, and still judges every document for which this is false.
func isSimple(text string) bool {
	if !utf8.ValidString(text) || strings.ContainsFunc(text, isUnusual) {
		return false
	}
	s := scanner{rest: text}
	s.next()
	return s.mapping(0) && s.indent == atEnd
}

// isUnusual is true of what YAML forbids, and of each line break but \n.
func isUnusual(r rune) bool {
	if r < utf8.RuneSelf {
		isControl := r < ' ' || r == unicode.MaxASCII
		return isControl && r != '\n' && r != '\t'
	}
	return !unicode.IsGraphic(r)
}

// scanner walks a document line by line. Each method that reads a node reports
// whether it is simple, and stops at the line after it.
type scanner struct {
	// line is what is left of the current line, and indent its column.
	line   string
	indent int
	rest   string
	// afterComment is set if a comment came before the current line.
	afterComment bool
}

// These values of indent lie left of every column, so they end every node.
const (
	atEnd = -1
	atTab = -2
)

// maxColumn keeps keys and nesting below the library's limits.
const maxColumn = 1000

func cutLine(text string) (indent int, line, rest string) {
	whole, rest, _ := strings.Cut(text, "\n")
	line = strings.TrimLeft(whole, " ")
	return len(whole) - len(line), line, rest
}

// next moves to the next line that is neither blank nor a comment.
func (s *scanner) next() {
	s.afterComment = false
	for s.rest != "" {
		s.indent, s.line, s.rest = cutLine(s.rest)
		switch {
		case strings.Contains(s.line, "\t"):
			s.indent = atTab
			return
		case strings.HasPrefix(s.line, "#"):
			s.afterComment = true
		case s.line != "":
			return
		}
	}
	s.indent, s.line = atEnd, ""
}

func (s *scanner) mapping(indent int) bool {
	for s.indent == indent {
		value, isKey := afterKey(s.line)
		if !isKey {
			return false
		}
		if !isBlank(value) {
			if !s.scalar(value, indent) {
				return false
			}
			continue
		}
		s.next()
		// A key's sequence need not be indented.
		if s.indent == indent && !s.sequence(indent) {
			return false
		}
		if s.indent > indent && !s.node(indent) {
			return false
		}
	}
	return s.indent < indent
}

func (s *scanner) sequence(indent int) bool {
	for s.indent == indent && isItem(s.line) {
		value := strings.TrimLeft(s.line[1:], " ")
		s.indent, s.line = indent+len(s.line)-len(value), value
		if isBlank(value) {
			s.next()
		}
		if s.indent > indent && !s.node(indent) {
			return false
		}
	}
	return s.indent <= indent
}

// node reads the value that starts the current line, for the key or item at the column parent.
func (s *scanner) node(parent int) (simple bool) {
	_, isKey := afterKey(s.line)
	switch {
	case s.indent > maxColumn:
	case isItem(s.line):
		simple = s.sequence(s.indent)
	case isKey:
		simple = s.mapping(s.indent)
	default:
		simple = s.scalar(s.line, parent)
	}
	return simple && s.indent <= parent
}

// scalar also reads a collection in brackets, if it ends on its line.
func (s *scanner) scalar(text string, parent int) (simple bool) {
	switch text[0] {
	case '|', '>':
		simple = isBlank(strings.TrimPrefix(text[1:], "-")) && !strings.Contains(text, "#") && s.skipBlock(parent)
	case '"', '\'':
		simple = s.skipQuoted(text, parent)
	case '[', '{':
		simple = isFlow(text)
	default:
		return startsPlain(text) && s.plain(text, parent)
	}
	s.next()
	return simple
}

// plain reads a scalar with no quotes, which goes on in each line that is indented further.
func (s *scanner) plain(text string, parent int) bool {
	for {
		words, _, commented := strings.Cut(text, " #")
		if strings.Contains(words, ": ") || strings.HasSuffix(words, ":") {
			return false
		}
		s.next()
		if commented || s.afterComment || s.indent <= parent {
			return true
		}
		text = s.line
	}
}

// skipBlock passes over the lines of a block scalar, the first of which sets their indentation.
func (s *scanner) skipBlock(parent int) bool {
	margin, started := parent+1, false
	for s.rest != "" {
		indent, line, rest := cutLine(s.rest)
		switch {
		case line != "" && indent < margin:
			return true
		case !started && strings.HasPrefix(line, "\t"):
			return false
		case !started:
			margin, started = max(margin, indent), line != ""
		}
		s.rest = rest
	}
	return true
}

func (s *scanner) skipQuoted(text string, parent int) bool {
	quote := text[0]
	after, closed := afterQuote(text[1:], quote)
	for !closed {
		indent, line, rest := cutLine(s.rest)
		leavesNode := line != "" && indent <= parent
		if s.rest == "" || leavesNode {
			return false
		}
		s.rest = rest
		after, closed = afterQuote(line, quote)
	}
	return strings.TrimLeft(after, " ") == "" || strings.HasPrefix(after, " #")
}

// afterQuote returns what follows the closing quote. A rare escape counts as
// that quote, so what follows it is never simple.
func afterQuote(text string, quote byte) (after string, closed bool) {
	for i := 0; i < len(text); i++ {
		switch {
		case quote == '\'' && strings.HasPrefix(text[i:], "''"):
			i++
		case text[i] == quote:
			return text[i+1:], true
		case quote == '"' && text[i] == '\\':
			if i+1 < len(text) && !strings.ContainsRune(`"\nrt `, rune(text[i+1])) {
				return text[i:], true
			}
			i++
		}
	}
	return "", false
}

// afterKey returns the value on a line of a mapping.
func afterKey(line string) (value string, isKey bool) {
	var rest string
	switch colon := strings.IndexByte(line, ':'); {
	case colon < 0:
	case line[0] == '"' || line[0] == '\'':
		rest, _ = afterQuote(line[1:], line[0])
	case startsPlain(line) && !strings.Contains(line[:colon], " #"):
		rest = line[colon:]
	}
	endsKey := rest == ":" || strings.HasPrefix(rest, ": ")
	if !endsKey || len(line)-len(rest) > maxColumn {
		return "", false
	}
	return strings.TrimLeft(rest[1:], " "), true
}

func isItem(line string) bool { return line == "-" || strings.HasPrefix(line, "- ") }

func isBlank(value string) bool { return value == "" || value[0] == '#' }

// startsPlain reports whether text starts with no sign that has a meaning in YAML.
func startsPlain(text string) bool {
	isMarker := strings.HasPrefix(text, "---") || strings.HasPrefix(text, "...")
	return !isMarker && !isItem(text) && strings.IndexByte("?:,[]{}#&*!|>'\"%@`", text[0]) < 0
}

// isFlow leaves a collection in brackets to the library, unless it is empty.
func isFlow(text string) bool {
	if text == "[]" || text == "{}" {
		return true
	}
	return !strings.Contains(text, "&") && yaml.Unmarshal([]byte("a:\n  b: "+text+"\n"), new(struct{})) == nil
}
