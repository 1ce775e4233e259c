package protocol

import "testing"

// These names are in clusters, and must be read by every later version.
var recordNames = map[string]Record{
	"helm-lifecycle.my.app.1.install.0123456789abcdef-19b258-e3b0c4": {1, Install, Inputs{Digest: "0123456789abcdef"}, "19b258", "e3b0c4"},
	"helm-lifecycle.my.app.42.rollback.0123456789abcdef-19b258-728a9a-r6b86b273-i2689367b": {
		42, Rollback, Inputs{"0123456789abcdef", Token("1"), Token("ok")}, "19b258", "728a9a",
	},
}

func TestRecordNamesAreFrozen(t *testing.T) {
	for name, record := range recordNames {
		if got := record.Name(RecordPrefix, "my.app"); got != name {
			t.Errorf("got %s, want %s", got, name)
		}
		if ParseName(RecordPrefix, "my.app", name) != record || ReleaseIn(name) != "my.app" || !ParseName(RecordPrefix, "my", name).IsZero() {
			t.Errorf("%s is misread", name)
		}
	}
}

func FuzzRecordName(f *testing.F) {
	for name := range recordNames {
		f.Add(name)
	}
	for _, rest := range []string{"", "a.", "a.01.install.a-b-c", "a.1.delete.a-b-c", "a.1.install.a-b", "a.1.install.a-b-c-i1-r1", "a.-1.upgrade.a-b-c"} {
		f.Add(RecordPrefix + rest)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if release := ReleaseIn(name); release != "" {
			if r := ParseName(RecordPrefix, release, name); r.Number < 1 || r.Name(RecordPrefix, release) != name {
				t.Errorf("%q is read as %+v of %q", name, r, release)
			}
		}
	})
}
