package request

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
)

// Tree is the part of the file system that a render may read.
type Tree struct {
	// Dir is the source's folder, where relative paths start.
	Dir  string
	root string
	// omitted is root's path in the repository. It is empty unless Argo CD
	// sent only the part that manifest-generate-paths names.
	omitted string
}

// NewTree confines a render of dir to root.
func NewTree(root, dir string) (t Tree, err error) {
	if t.root, err = realPath(root); err == nil {
		t.Dir, err = realPath(dir)
	}
	return t, err
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// checkout finds the repository's root, which no variable names. Under
// argocd-cmp-server it is _cmp_server/UUID, and its siblings are other
// Applications' checkouts.
func checkout(dir, sourcePath string) (Tree, error) {
	const marker = "/_cmp_server/"
	sourcePath = filepath.Join("/", sourcePath)
	before, after, found := strings.Cut(dir, marker)
	if !found {
		return NewTree(cmp.Or(strings.TrimSuffix(dir, sourcePath), dir), dir)
	}
	id, inside, _ := strings.Cut(after, "/")
	t, err := NewTree(before+marker+id, dir)
	if omitted, ok := strings.CutSuffix(sourcePath, strings.TrimSuffix("/"+inside, "/")); ok {
		t.omitted = strings.TrimSuffix(omitted, "/")
	}
	return t, err
}

// Locate turns a path as a parameter gives it into one on disk: relative to
// Dir, or to the repository's root if it starts with a slash.
func (t Tree) Locate(path string) (string, error) {
	located := filepath.Join(t.Dir, path)
	if filepath.IsAbs(path) {
		inside, ok := strings.CutPrefix(filepath.Clean(path), t.omitted+"/")
		if !ok {
			return "", t.outside(path)
		}
		located = filepath.Join(t.root, inside)
	}
	if !t.contains(located) {
		return "", t.outside(path)
	}
	return located, nil
}

// Follow resolves every symbolic link in a path on disk, and refuses one that
// leads out of the repository. A missing file gives fs.ErrNotExist.
func (t Tree) Follow(located string) (string, error) {
	target, err := filepath.EvalSymlinks(located)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("%s: %w", t.Name(located), fs.ErrNotExist)
	case err != nil:
		return "", fmt.Errorf("%s: %w", t.Name(located), err)
	case !t.contains(target):
		return "", t.outside(t.Name(located))
	}
	return target, nil
}

// Name returns a path on disk as the user knows it, relative to Dir.
func (t Tree) Name(located string) string {
	if name, err := filepath.Rel(t.Dir, located); err == nil {
		return filepath.ToSlash(name)
	}
	return located
}

func (t Tree) contains(path string) bool {
	inside, err := filepath.Rel(t.root, path)
	return err == nil && filepath.IsLocal(inside)
}

func (t Tree) outside(path string) error {
	if t.omitted != "" {
		return fmt.Errorf("%s is outside %s, which is all that Argo CD sent: add it to the manifest-generate-paths annotation", path, t.omitted)
	}
	return fmt.Errorf("%s leads outside the repository: move the file into it", path)
}
