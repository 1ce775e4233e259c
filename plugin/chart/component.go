package chart

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/ignore"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
)

// component is a kustomize Component with every file that it can reach, named
// relative to the Component's folder.
type component struct {
	files []*file
}

// inputs leaves out documentation that no other file mentions.
func (c *component) inputs() []*file {
	if c == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(c.files), func(f *file) bool {
		return path.Ext(f.Name) == ".md" && !slices.ContainsFunc(c.files, func(other *file) bool {
			return other != f && strings.Contains(string(other.Data), path.Base(f.Name))
		})
	})
}

func readComponent(r *reader, folder string) (*component, error) {
	located, err := r.tree.Locate(folder)
	if err != nil {
		return nil, err
	}
	c := &component{}
	if err := c.add(r, located, "."); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(c.files, func(f *file) bool { return path.Dir(f.Name) == "." && isKustomization(f) }) {
		return nil, fmt.Errorf("%s has no kustomization.yaml: name the folder of a Component", folder)
	}
	return c, nil
}

func isKustomization(f *file) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), path.Base(f.Name))
}

func (c *component) has(name string) bool {
	return slices.ContainsFunc(c.files, func(f *file) bool { return f.Name == name || strings.HasPrefix(f.Name, name+"/") })
}

// add reads a file or folder, and then whatever its kustomizations refer to.
func (c *component) add(r *reader, base, name string) error {
	target, info, err := r.stat(filepath.Join(base, name))
	if err != nil {
		return err
	}
	found, err := r.entry(name, target, info, ignore.Empty(), 0)
	if err != nil {
		return err
	}
	found = slices.DeleteFunc(found, func(f *file) bool { return c.has(f.Name) })
	c.files = append(c.files, found...)
	for _, f := range found {
		if !isKustomization(f) {
			continue
		}
		references, err := localReferences(f)
		if err != nil {
			return fmt.Errorf("%s: %w", f.Name, err)
		}
		for _, reference := range references {
			if next := path.Join(path.Dir(f.Name), reference); !c.has(next) && next != "." {
				if err := c.add(r, base, next); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// localReferences lists the entries that kustomize would take for a Git URL if they were not there.
func localReferences(f *file) ([]string, error) {
	f.Data = utf8Text(f.Data)
	var k types.Kustomization
	if err := k.Unmarshal(f.Data); err != nil {
		return nil, err
	}
	k.FixKustomization()
	if len(k.HelmCharts) > 0 {
		return nil, errors.New("helmCharts would run a program: make those charts dependencies instead")
	}
	var references []string
	for _, entry := range slices.Concat(k.Resources, k.Components, k.Generators, k.Transformers, k.Validators) {
		switch {
		case strings.Contains(entry, "\n"): // an inline configuration
		case strings.ContainsAny(entry, ":@") || strings.HasPrefix(strings.ToLower(entry), "github.com") || path.IsAbs(entry):
			return nil, errors.New("it names a remote or absolute base: copy that into the repository, and name it by a relative path")
		default:
			references = append(references, entry)
		}
	}
	return references, nil
}
