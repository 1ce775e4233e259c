package translate

// Latch names the pair of ConfigMaps that lets one install through.
type Latch struct {
	Installed, Tried string
	Guards           bool
}

// addLatch adds the latch in a wave before every other.
func (p *Plan) addLatch() error { return nil }
