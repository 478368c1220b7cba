package dev.hawser.tests.contract;

import static dev.hawser.internal.fabric.QueuePairHandle.INLINE;
import static dev.hawser.internal.fabric.QueuePairHandle.SIGNALLED;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.internal.fabric.CompletionQueue;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Poller;
import dev.hawser.internal.fabric.QueuePairHandle;
import dev.hawser.internal.fabric.QueuePairShape;
import dev.hawser.internal.fabric.Transition;
import dev.hawser.internal.fabric.WorkStatus;
import dev.hawser.tests.contract.End.Completion;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Sends, receives, completions and their events. */
public abstract class TransferContract extends VerbsContract {
    @BeforeEach
    final void connectBeforeEach() throws FabricException {
        connectEnds();
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 1024, 1025, End.BYTES})
    void aSendArrivesWhole(int length) throws Exception {
        assertOneMessageCrosses(length);
    }

    @Test
    void anInlineSendIsCopiedDuringThePost() throws Exception {
        int length = sender.pair.inlineLimit();
        byte[] sent = bytes(sender.memory, 0, length);
        receiver.receive(1, 0, length);

        sender.send(2, SIGNALLED | INLINE, 0, length);
        sender.memory.fill((byte) 0);

        assertThat(receiver.completion()).isEqualTo(new Completion(1, WorkStatus.SUCCESS, length));
        assertThat(bytes(receiver.memory, 0, length)).isEqualTo(sent);
    }

    @Test
    void anInlineSendOverTheLimitIsRefused() {
        bed.expectMisuse();

        assertFails(() -> sender.send(1, INLINE, 0, sender.pair.inlineLimit() + 1), Errno.EINVAL, Errno.ENOMEM);
    }

    @Test
    void aGatheredSendJoinsItsEntriesInOrder() throws Exception {
        receiver.receive(1, 0, 100);
        sender.stageSend(2, SIGNALLED, 5000, 10);
        sender.pair.stageEntry(sender.region.address() + 3, 1, sender.region.localKey());
        sender.pair.stageEntry(sender.region.address() + 900, 20, sender.region.localKey());
        sender.pair.postSends();

        assertThat(receiver.completion().bytes()).isEqualTo(31);
        assertThat(bytes(receiver.memory, 0, 10)).isEqualTo(bytes(sender.memory, 5000, 10));
        assertThat(bytes(receiver.memory, 10, 1)).isEqualTo(bytes(sender.memory, 3, 1));
        assertThat(bytes(receiver.memory, 11, 20)).isEqualTo(bytes(sender.memory, 900, 20));
    }

    /** A short chain after a long one must not run on into the stale requests. */
    @Test
    void chainsOfAnyLengthArriveInOrderAndOnlySignalledSendsComplete() throws Exception {
        for (int length : new int[] {End.DEPTH, 2, End.DEPTH, 1}) {
            receiver.memory.fill((byte) 0);
            for (int i = 0; i < length; i++) {
                receiver.stageReceive(i, i * 100, 100);
                sender.stageSend(i, i == length - 1 ? SIGNALLED : 0, i * 100, 100);
            }
            receiver.pair.postReceives();
            sender.pair.postSends();

            assertThat(receiver.completions(length))
                    .isEqualTo(LongStream.range(0, length)
                            .mapToObj(id -> new Completion(id, WorkStatus.SUCCESS, 100))
                            .toList());
            assertThat(sender.completion().workId()).isEqualTo(length - 1);
            assertThat(bytes(receiver.memory, 0, length * 100L)).isEqualTo(bytes(sender.memory, 0, length * 100L));
        }
        sender.pair.postSends();
        settle();
        assertThat(sender.queue.poll()).isZero();
        assertThat(receiver.queue.poll()).isZero();
    }

    @Test
    void receivesThatAreStagedAgainKeepTheirPlacesAroundTheRing() throws Exception {
        for (int place = 0; place < End.DEPTH; place++) {
            receiver.stageReceive(place, place * 8, 8);
        }
        receiver.pair.postReceives();
        int batch = End.DEPTH / 2 + 3;

        for (int first = 0; first < 3 * End.DEPTH; first += batch) {
            for (int i = 0; i < batch; i++) {
                sender.stageSend(i, i == batch - 1 ? SIGNALLED : 0, (first + i) * 8, 8);
            }
            sender.pair.postSends();

            assertThat(receiver.completions(batch))
                    .isEqualTo(LongStream.range(first, first + batch)
                            .mapToObj(number -> new Completion(number % End.DEPTH, WorkStatus.SUCCESS, 8))
                            .toList());
            assertThat(sender.completion().workId()).isEqualTo(batch - 1);
            assertThat(bytes(receiver.memory, first % End.DEPTH * 8L, 8))
                    .isEqualTo(bytes(sender.memory, first * 8L, 8));
            receiver.pair.stageReceivesAgain(batch);
            receiver.pair.postReceives();
        }
    }

    @Test
    void errorFlushesEveryPostedReceiveInOrder() throws Exception {
        for (int id = 0; id < 3; id++) {
            receiver.receive(id, id * 8, 8);
        }

        receiver.pair.modify(new Transition.Fail());

        assertThat(receiver.completions(3))
                .allMatch(completion -> completion.status() == WorkStatus.FLUSHED)
                .extracting(Completion::workId)
                .containsExactly(0L, 1L, 2L);
    }

    @Test
    void errorFlushesUnsignalledSendsToo() throws Exception {
        receiver.pair.modify(new Transition.Fail());
        sender.stageSend(1, 0, 0, 8);
        sender.send(2, 0, 8, 8);

        sender.pair.modify(new Transition.Fail());

        assertThat(sender.completions(2))
                .allMatch(completion -> completion.status() != WorkStatus.SUCCESS)
                .extracting(Completion::workId)
                .containsExactly(1L, 2L);
    }

    @Test
    void oneArmingRaisesOneEventForALaterCompletion() throws Exception {
        for (int id = 0; id < 3; id++) {
            receiver.receive(id, id * 8, 8);
        }
        sender.send(0, 0, 0, 8);
        receiver.completion();
        assertThat(receiver.channel.nextEvent()).as("never armed").isNull();

        receiver.queue.arm();
        assertThat(readiness(server, receiver.channel, Poller.READABLE)).isZero();
        sender.send(1, 0, 0, 8);
        awaitReady(server, receiver.channel, Poller.READABLE);
        assertThat(receiver.channel.nextEvent()).isSameAs(receiver.queue);

        receiver.completion();

        sender.send(2, 0, 0, 8);
        receiver.completion();
        settle();
        assertThat(receiver.channel.nextEvent()).as("not armed again").isNull();
    }

    @Test
    void anEventNamesItsOwnQueueAmongSeveral() throws Exception {
        CompletionQueue second = own(receiver.channel.createQueue(8, 0));
        QueuePairHandle pair = own(receiver.domain.createQueuePair(second, new QueuePairShape(1, 1, 1, 0)));
        pair.modify(receiver.init());
        pair.stageReceive(1, receiver.region.address(), 8, receiver.region.localKey());
        pair.postReceives();
        receiver.queue.arm();
        second.arm();

        pair.modify(new Transition.Fail());

        awaitReady(server, receiver.channel, Poller.READABLE);
        assertThat(receiver.channel.nextEvent()).isSameAs(second);

        assertThat(receiver.channel.nextEvent()).isNull();
    }

    @Test
    void aReceiveThatIsTooSmallFailsBothEndsAndIsNotOverrun() throws Exception {
        bed.expectMisuse();
        receiver.receive(1, 0, 8);
        sender.send(2, 0, 0, 9);

        assertThat(receiver.completion().status())
                .isIn(WorkStatus.LOCAL_LENGTH, WorkStatus.REMOTE_INVALID_REQUEST, WorkStatus.LOCAL_OPERATION);
        assertThat(sender.completion().status()).isIn(WorkStatus.REMOTE_INVALID_REQUEST, WorkStatus.REMOTE_OPERATION);
        assertThat(bytes(receiver.memory, 8, 8)).isEqualTo(new byte[8]);
    }

    @Test
    void aBadKeyFailsItsSendAndFlushesTheNext() throws Exception {
        bed.expectMisuse();
        receiver.receive(1, 0, 100);
        sender.pair.stageSend(2, 0);
        sender.pair.stageEntry(sender.region.address(), 100, sender.region.localKey() ^ 0x5500);
        sender.send(3, 0, 0, 100);

        List<Completion> completions = sender.completions(2);
        // rxe fails the queue pair first, and then flushes the culprit with the rest.
        assertThat(completions.getFirst().status()).isIn(WorkStatus.LOCAL_PROTECTION, WorkStatus.FLUSHED);
        assertThat(completions.getLast().status()).isEqualTo(WorkStatus.FLUSHED);
        assertThat(receiver.queue.poll()).isZero();
    }

    @Test
    void aSendWithNoReceivePostedRunsOutOfRetries() throws Exception {
        bed.expectMisuse();
        sender.send(1, 0, 0, 8);

        assertThat(sender.completion().status()).isEqualTo(WorkStatus.RNR_RETRY_EXCEEDED);
    }
}
