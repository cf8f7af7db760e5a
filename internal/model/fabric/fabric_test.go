package fabric_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cdnasim/cdnasim/internal/model/fabric"
)

func TestTimeRunsOnAcrossAChangeOfClock(t *testing.T) {
	var clock fabric.Clock
	clock.SetMHz(0, 2000)
	clock.SetMHz(1000, 1250)
	assert.EqualValues(t, 500_000, clock.Picos(1000))
	assert.EqualValues(t, 1_300_000, clock.Picos(2000))
	assert.InDelta(t, 2000, clock.Cycle(1_300_000), 1)
}

func TestATicketIsNegativeAndFindsItsRequest(t *testing.T) {
	var mailbox fabric.Mailbox
	assert.True(t, mailbox.Empty())
	for line := range uint64(100) {
		ticket, request := mailbox.Add(int(line * line % fabric.MaxStacks))
		request.Line = line
		assert.Negative(t, ticket)
		assert.Equal(t, line, mailbox.Request(ticket).Line)
	}
	assert.False(t, mailbox.Empty())
}
