package translate

// Latch names the pair of ConfigMaps that lets one install through, ever.
//
// Both are hooks. Argo CD deletes the first if the sync fails and the second if
// it succeeds, so one is always left. One object would not do: the failure that
// it causes would delete it, and the retry would pass.
type Latch struct {
	Installed, Tried string
	// Guards makes the sync fail if either exists. Without it the sync only puts the pair in place.
	Guards bool
	// First is the install's first latch, for a later try to put in place too. It is
	// the one that any other install meets, and may have gone with the namespace since.
	First *Latch
	// StrayAttempts and StrayLatches name the ConfigMaps that earlier syncs have left, for this one to clear away.
	StrayAttempts []string
	StrayLatches  []Latch
}

// addLatch adds the latch, the attempt and the strays ahead of everything else.
//
// The attempt follows a latch that guards, so that its presence shows that the
// install got through. Otherwise it has a first wave to itself wherever there
// are hooks: if a first wave only deletes old hooks, Argo CD's retry keeps the
// failed results and ends.
func (p *Plan) addLatch() error {
	if p.Options.Event == Delete {
		return nil
	}
	latch := p.Options.Latch
	positions := p.positions(func(*Item) bool { return true })
	first, ahead := positions[0], Position{PreSyncPhase, min(positions[0].Wave, 0) - 1}
	hasHooks := len(p.positions(func(i *Item) bool { return i.Phases != nil })) > 0
	hasWaves := first != positions[len(positions)-1]
	latched := latch.Installed != ""

	switch ownWave := hasHooks || latched; {
	case latch.Guards && !hasHooks && !hasWaves:
		// The record is in the first wave. A hook beside it would make Argo CD wait for every resource's health.
	case latch.Guards:
		p.addAttempt(first, Cleanup{OnSuccess: true})
	case ownWave:
		p.addAttempt(ahead, Cleanup{OnSuccess: true, OnFailure: true})
	case hasWaves:
		p.addAttempt(first, Cleanup{OnSuccess: true, OnFailure: true})
	}
	if latched {
		p.addPair(latch, ahead)
	}
	if latch.First != nil {
		p.addPair(*latch.First, ahead)
	}
	return nil
}

func (p *Plan) addAttempt(at Position, cleanup Cleanup) {
	p.addMarkerHook(p.Options.Attempt, at, cleanup, marker{}, "shows which revision and hooks a sync began with")
	for _, name := range p.Options.Latch.StrayAttempts {
		p.addMarkerHook(name, at, Cleanup{OnSuccess: true, OnFailure: true}, marker{}, "clears away an earlier attempt")
	}
	for _, stray := range p.Options.Latch.StrayLatches {
		// One of the two must stay, even if a later sync of these manifests fails before this wave.
		p.addMarkerHook(stray.Installed, at, Cleanup{BeforeCreation: true}, marker{}, "keeps an earlier latch")
		p.addMarkerHook(stray.Tried, at, Cleanup{OnSuccess: true}, marker{}, "clears away half of an earlier latch")
	}
}

func (p *Plan) addPair(latch Latch, at Position) {
	form, note := marker{}, "keeps a later sync from installing over this release"
	if latch.Guards {
		// A create drops the resourceVersion, and a replace always conflicts with it.
		form = marker{resourceVersion: "1", annotations: map[string]string{argoSync: "Replace=true"}}
		note = "fails the sync if the release has been installed before"
	}
	p.addMarkerHook(latch.Installed, at, Cleanup{OnFailure: true}, form, note)
	p.addMarkerHook(latch.Tried, at, Cleanup{OnSuccess: true}, form, note)
}

func (p *Plan) addMarkerHook(name string, at Position, cleanup Cleanup, form marker, note string) {
	p.addMarker(&Item{Name: name, Stage: Pre, Phases: []Phase{at.Phase}, Wave: at.Wave, Cleanup: cleanup, Notes: []string{note}}, form)
}
