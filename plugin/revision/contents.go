package revision

import (
	"fmt"
	"maps"
	"slices"

	"argocd-helm-lifecycle/internal/manifest"
)

// Contents says which entries hold the objects that are in the cluster.
//
// An entry carries along the lasting objects that it no longer renders. So as a
// rule the applied entry is enough, with whatever has been tried since.
type Contents struct {
	// Applied is the last record whose resources were applied.
	Applied Record `json:"applied,omitzero"`
	// Owners has the exceptions: what hooks have made, what a failed or partial
	// sync wrote, and what the API server rejected. The zero Record means none.
	Owners map[manifest.Key]Record `json:"owners,omitempty"`
	// Former were applied earlier, and no later entry is known to carry what they left.
	Former []Record `json:"former,omitempty"`
	// Tried are the records of the syncs since, oldest first. Doubtful are
	// those of them that may have applied more than their results list.
	Tried    []Record `json:"tried,omitempty"`
	Doubtful []Record `json:"doubtful,omitempty"`
	// ResourcesOnly is set if Applied was put back after a loss, with none of what it carries.
	ResourcesOnly bool `json:"resourcesOnly,omitempty"`
	// Remains are the contents of an uninstalled release, whose lasting objects may still be there.
	Remains *Contents `json:"remains,omitempty"`
	// Predecessor are the contents of a release that was taken for lost. Lookups
	// do not see them, but the next install gives its hooks' Secrets the same values.
	Predecessor *Contents `json:"predecessor,omitempty"`
}

// String is the same for equal contents.
func (c Contents) String() string {
	owners := make([]string, 0, len(c.Owners))
	for key, r := range c.Owners {
		owners = append(owners, fmt.Sprint(key, r))
	}
	slices.Sort(owners)
	return fmt.Sprint(c.Applied, owners, c.Former, c.Tried, c.Doubtful, c.ResourcesOnly, c.Remains != nil, c.Predecessor != nil)
}

func (c Contents) clone() Contents {
	owners := map[manifest.Key]Record{}
	maps.Copy(owners, c.Owners)
	c.Owners, c.Former, c.Tried, c.Doubtful = owners, slices.Clone(c.Former), slices.Clone(c.Tried), slices.Clone(c.Doubtful)
	return c
}

func (c Contents) records() []Record {
	records := slices.Concat([]Record{c.Applied}, c.Former, c.Tried, slices.Collect(maps.Values(c.Owners)))
	for _, earlier := range []*Contents{c.Remains, c.Predecessor} {
		if earlier != nil {
			records = append(records, earlier.records()...)
		}
	}
	return records
}

// try notes that a sync of r has begun.
func (c *Contents) try(r Record) {
	if r != c.Applied {
		c.Tried, c.Doubtful = with(c.Tried, r), with(c.Doubtful, r)
	}
}

// replace makes r the applied record. With carries, r's entry is known to hold all that lasts of the others.
func (c *Contents) replace(r Record, carries bool) {
	switch {
	case r == c.Applied:
		return
	case carries:
		older := func(other Record) bool { return other != r && other.Number <= r.Number }
		maps.DeleteFunc(c.Owners, func(_ manifest.Key, owner Record) bool { return older(owner) })
		c.Tried, c.Doubtful = slices.DeleteFunc(c.Tried, older), slices.DeleteFunc(c.Doubtful, older)
		c.Former, c.Remains, c.Predecessor = nil, nil, nil
	case !c.Applied.IsZero() && !c.ResourcesOnly:
		c.Former = with(c.Former, c.Applied)
	}
	c.Former, c.Tried, c.Doubtful = without(c.Former, r), without(c.Tried, r), without(c.Doubtful, r)
	c.Applied, c.ResourcesOnly = r, false
}

// record notes what a sync's results list. before is the record that was applied when they were last read.
func (c *Contents) record(sync *Sync, before Record) {
	for _, key := range sync.AppliedHooks {
		c.Owners[key] = sync.Record
	}
	for _, key := range sync.Applied {
		c.Owners[key] = sync.Record
		if sync.Record == c.Applied {
			delete(c.Owners, key)
		}
	}
	for _, key := range sync.Pruned {
		delete(c.Owners, key)
	}
	if before == c.Applied {
		return
	}
	for _, key := range sync.rejected {
		if _, known := c.Owners[key]; !known {
			c.Owners[key] = before
		}
	}
}

func with[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

func without[T comparable](list []T, item T) []T {
	return slices.DeleteFunc(list, func(other T) bool { return other == item })
}
