package translate

import (
	"reflect"
	"strings"
	"testing"
)

// FuzzWhen holds that a condition is refused with the right form, or means the same when written plainly.
func FuzzWhen(f *testing.F) {
	for _, text := range []string{"changed", " Created  Job/a ,removed b/c", "", "changed,", "updated web", "updated a/b/c", "changed a/b", "created a/b c"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		conditions, err := parseWhen(text)
		if err != nil {
			if !strings.Contains(err.Error(), "KIND/NAME") {
				t.Fatal(err)
			}
			return
		}
		var plain []string
		for _, c := range conditions {
			plain = append(plain, strings.TrimSuffix(c.change+" "+c.kind+"/"+c.name, " /"))
		}
		if again, err := parseWhen(strings.Join(plain, ",")); err != nil || len(plain) == 0 || !reflect.DeepEqual(again, conditions) {
			t.Fatalf("%q is %v, and then %v: %v", text, conditions, again, err)
		}
	})
}
