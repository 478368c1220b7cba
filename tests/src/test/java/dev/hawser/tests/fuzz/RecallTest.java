package dev.hawser.tests.fuzz;

import static dev.hawser.tests.support.HandFrames.ask;
import static dev.hawser.tests.support.HandFrames.data;
import static dev.hawser.tests.support.HandFrames.header;
import static dev.hawser.tests.support.HandFrames.keep;
import static dev.hawser.tests.support.HandFrames.record;
import static dev.hawser.tests.support.Jobs.failureOf;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.HawserException;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Records;
import dev.hawser.internal.wire.Service;
import dev.hawser.testkit.sim.SimFabric;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A peer that has asked for a window, and left it unused until it was recalled. That takes time, so it is simulated. */
class RecallTest {
    private static final int UNREAD = Frames.log(2, false);
    private static final int FLOOR = Frames.floor(UNREAD, Subject.WINDOW);

    private Subject subject;
    private SimFabric fabric;
    private HandLogs peer;

    @BeforeEach
    void haveAGrantRecalled() throws Exception {
        subject = new Subject(false);
        fabric = subject.peerHost.newProcess();
        peer = new HandLogs(subject, fabric);
        peer.send(ask(UNREAD, 0, 1, 0, Subject.WINDOW));
        assertThat(peer.heard(UNREAD).granted).isEqualTo(Subject.WINDOW);
        peer.send(ask(UNREAD, 0, 2, 0, 0));
        peer.rest();
        assertThat(peer.heard(UNREAD).recall).isOne();
        assertThat(peer.heard(UNREAD).granted).isEqualTo(FLOOR);
    }

    @AfterEach
    void everythingIsGivenBack() {
        try (Subject ended = subject) {
            fabric.process().kill();
            ended.finish();
        }
    }

    @Test
    void untilItAnswersItMayUseTheOldGrantAndGetsNoMore() throws Exception {
        peer.send(ask(UNREAD, Frames.WHOLE, 3, 0, Subject.MAX_MESSAGE));
        peer.send(data(UNREAD, 0, record(Records.MESSAGE, Subject.WINDOW - Records.HEADER)));
        assertThat(subject.connection().stream(2).tryReceive()).isNotNull();
        peer.rest();
        peer.rest();
        assertThat(peer.heard(UNREAD).received).isEqualTo(Subject.WINDOW);
        assertThat(peer.heard(UNREAD).granted).isEqualTo(FLOOR);

        peer.send(data(UNREAD, Subject.WINDOW, record(Records.MESSAGE, 0)));
        assertBroken("beyond its grant");
    }

    @Test
    void whatItHasGivenBackIsGone() throws Exception {
        peer.send(keep(UNREAD, 3, 1, 0, 0));
        peer.send(data(UNREAD, FLOOR, new byte[8]));
        assertBroken("beyond its grant");
    }

    @Test
    void itCannotGiveBackWhatItsEarlyFramesTakeUp() throws Exception {
        peer.send(data(UNREAD, 8, new byte[Subject.WINDOW - 8]));
        peer.send(keep(UNREAD, 3, 1, 0, 0));
        assertBroken("gave back room that it had used");
    }

    @Test
    void aMessageThatItHasBegunStaysPaidFor() {
        peer.send(data(UNREAD, 0, header(Records.MESSAGE, Subject.WINDOW - Records.HEADER)));
        takeTheWholeBudget();
        // A send that cannot wait overdraws the budget, so room that was given back could not be granted again.
        subject.act(3, 1, Subject.MAX_MESSAGE);
        peer.send(keep(UNREAD, 3, 1, 8, 8));
        peer.rest();
        assertThat(peer.heard(UNREAD).granted).isEqualTo(Subject.WINDOW);
    }

    @Test
    void aWaitingReaderGetsItsMessageWhileUnansweredRecallsAndAsksHoldTheBudget() {
        takeTheWholeBudget();
        int length = Records.length(Subject.MAX_MESSAGE);
        peer.send(ask(0, Frames.WHOLE, 1, 0, length));
        peer.send(data(0, 0, record(Records.MESSAGE, Subject.MAX_MESSAGE)));
        peer.rest();
        assertThat(peer.heard(0).received).isEqualTo(length);
        assertThat(subject.connection().closed()).isNotDone();
    }

    private void takeTheWholeBudget() {
        peer.send(ask(Frames.log(Service.STREAM, false), 0, 1, 0, 1L << 40));
        assertThat(peer.promised()).isBetween(Subject.MEMORY_LIMIT / 2L, (long) Subject.MEMORY_LIMIT);
    }

    private void assertBroken(String cause) throws Exception {
        subject.rest();
        assertThat(subject.connection().closed()).isDone();
        assertThat(failureOf(subject.connection().closed()))
                .isInstanceOf(HawserException.Protocol.class)
                .hasMessageContaining(cause);
    }
}
