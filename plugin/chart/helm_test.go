package chart

import (
	"io"
	"log"
	"maps"
	"math/rand/v2"
	"path"
	"path/filepath"
	"testing"

	"helm.sh/helm/v3/pkg/chart/loader"

	"argocd-helm-lifecycle/plugin/request"
)

// TestFoldersAreReadAsHelmReadsThem generates charts with links, byte-order marks and a .helmignore.
func TestFoldersAreReadAsHelmReadsThem(t *testing.T) {
	log.SetOutput(io.Discard) // Helm reports each link
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		oneOf := func(choices ...string) string { return choices[random.IntN(len(choices))] }
		files := repository{"chart/Chart.yaml": "{apiVersion: v2, name: a, version: 1.0.0}", "common/a.txt": "a", "common/deep/b.md": "b"}
		for range 8 {
			name := path.Join("chart", oneOf("", "templates", "files", "files/deep", ".hidden"), oneOf("a.txt", "b.md", ".dot", "_c.tpl"))
			files[name] = oneOf("", "text", "\ufefftext")
		}
		files["chart/link"] = "-> ../common" + oneOf("", "/a.txt")
		for range random.IntN(4) {
			files["chart/.helmignore"] += oneOf("*.md", "deep/", "/a.txt", "files/*.txt", "link", "link/", ".*", "# note", "a.txt/") + oneOf("\n", "\r\n")
		}
		dir := filepath.Join(files.write(t), "chart")
		helms, err := loader.LoadDir(dir)
		must(t, err)
		want, got := map[string]string{}, map[string]string{}
		for _, f := range helms.Raw {
			want[f.Name] = string(f.Data)
		}
		tree, err := request.LocalTree(dir)
		must(t, err)
		ours, err := (&reader{tree: tree}).chart(tree.Dir)
		must(t, err)
		for _, f := range ours {
			got[f.Name] = string(f.Data)
		}
		if !maps.Equal(got, want) {
			t.Errorf("seed %d: got %q\nwant %q", seed, got, want)
		}
	}
}
