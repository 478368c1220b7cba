package dev.hawser.testkit.sim;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Handle;
import dev.hawser.internal.fabric.Memory;
import dev.hawser.internal.fabric.QueuePairHandle;
import dev.hawser.internal.fabric.Transition;
import dev.hawser.testkit.sim.os.Call;
import dev.hawser.testkit.sim.os.FaultPlan;
import dev.hawser.testkit.sim.rdma.Profile;
import java.lang.foreign.ValueLayout;
import java.time.Duration;
import java.util.List;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Each rule of the simulated devices can be broken, and breaking it fails the run even if the error is swallowed. */
class StrictnessTest {
    private final Simulation sim = new Simulation(1);
    private Adapter near;
    private Adapter far;

    @BeforeEach
    void connect() throws FabricException {
        near = new Adapter(sim.host("near", Profile.MLX5));
        far = new Adapter(sim.host("far", Profile.RXE));
        near.connect(far);
        far.connect(near);
        for (int slot = 0; slot < Adapter.DEPTH; slot++) {
            far.receive(far.queuePair, slot);
        }
    }

    @AfterEach
    void end() {
        sim.close();
    }

    @Test
    void aSendSlotIsFreeOnlyOnceALaterCompletionIsPolled() throws FabricException {
        for (int i = 1; i <= Adapter.DEPTH; i++) {
            near.send(i == Adapter.DEPTH ? QueuePairHandle.SIGNALLED : 0);
        }
        pause();
        assertThat(far.queue.poll()).isEqualTo(Adapter.DEPTH);
        assertBreaks("slots are taken", () -> near.send(0));
    }

    @Test
    void aCompletionQueueMustHaveRoomForEveryFlush() throws FabricException {
        QueuePairHandle second = far.newQueuePair();
        for (int slot = 0; slot < Adapter.DEPTH; slot++) {
            far.receive(second, Adapter.DEPTH + slot);
        }
        assertBreaks("would overrun", () -> far.receive(far.newQueuePair(), 9));
    }

    @Test
    void aTransitionMustBeLegal() {
        assertBreaks("illegal in INIT", () -> near.newQueuePair().modify(new Transition.ReadyToSend(0, 14, 3, 0, 0)));
    }

    @Test
    void parentsOutliveTheirChildren() {
        assertBreaks("closed before", near.queue::close);
    }

    @Test
    void memoryOutlivesItsRegistration() {
        assertBreaks("closed before", near.memory::close);
    }

    @Test
    void aRegionOutlivesItsRequests() {
        assertBreaks("deregistered while", far.region::close);
    }

    @Test
    void memoryOutlivesAQueuePairThatCannotBeDestroyed() throws FabricException {
        far.fabric.process().faults(FaultPlan.always(Call.DESTROY_QUEUE_PAIR));
        assertThatThrownBy(far.queuePair::close).isInstanceOf(FabricException.class);
        far.region.close();
        assertBreaks("freed while a device works", far.memory::close);
    }

    @ParameterizedTest
    @CsvSource({"0, 1", "4090, 0", "-1, 0"})
    void keysAndBoundsAreChecked(int offset, int keyError) {
        near.queuePair.stageSend(1, 0);
        near.queuePair.stageEntry(near.region.address() + offset, 16, near.region.localKey() + keyError);
        assertBreaks("wrong key or bounds", near.queuePair::postSends);
    }

    @Test
    void aSendsBytesAreReadLate() throws FabricException {
        near.send(0);
        assertBreaks("changed while posted", near::scribbleOnSend);
    }

    @Test
    void anInlineSendsBytesAreReadAtOnce() throws FabricException {
        near.send(QueuePairHandle.INLINE);
        near.scribbleOnSend();
        pause();
        assertThat(far.queue.poll()).isOne();
        assertThat(far.memory.segment().get(ValueLayout.JAVA_LONG, 0)).isZero();
    }

    @Test
    void aReceivesBytesAreWrittenEarly() {
        assertThat(far.memory.segment().get(ValueLayout.JAVA_LONG, 0)).isNotZero();
        far.memory.segment().fill((byte) 0);
        assertBreaks("written while posted", () -> near.send(0));
    }

    @Test
    void aSendNeedsAPostedReceive() {
        assertBreaks("receiver not ready", () -> far.send(0));
    }

    @Test
    void aSendMustNotBeEmpty() {
        near.queuePair.stageSend(1, 0);
        assertBreaks("empty SEND", near.queuePair::postSends);
    }

    @Test
    void aClosedHandleMustNotBeUsed() throws FabricException {
        near.queuePair.close();
        assertBreaks("after it was closed", () -> near.send(0));
    }

    @Test
    void freedMemoryMustNotBeWritten() throws FabricException {
        Memory memory = near.fabric.allocate(64);
        memory.close();
        memory.segment().fill((byte) 1);
        assertThatThrownBy(sim::close).hasMessageContaining("written after it was freed");
    }

    @Test
    void hardwarePurgesADestroyedQueuePairsCompletionsAndSoftwareLeavesThem() throws FabricException {
        near.send(QueuePairHandle.SIGNALLED);
        pause();
        near.queuePair.close();
        far.queuePair.close();
        assertThat(near.queue.poll()).isZero();
        assertThat(far.queue.poll()).isOne();
        assertThat(far.newQueuePair().number()).isEqualTo(far.queuePair.number());
    }

    @Test
    void afterAHardwareRemovalOnlyClosingTheContextFreesAnything() throws FabricException {
        near.host.device().remove();
        for (Handle handle : List.of(near.queuePair, near.region, near.queue, near.channel, near.domain)) {
            assertThatThrownBy(handle::close).isInstanceOf(FabricException.class);
        }
        near.context.close();
        near.memory.close();
        assertThat(near.fabric.process().handles()).isEmpty();
        assertThat(near.fabric.process().pinned().used()).isZero();
    }

    private void pause() {
        sim.runFor(Duration.ofMillis(1));
    }

    private void assertBreaks(String rule, ThrowingCallable misuse) {
        assertThat(sim.world().violations()).isEmpty();
        var _ = catchThrowable(misuse);
        assertThatThrownBy(this::pause).isInstanceOf(SimulationFailure.class).hasMessageContainingAll("seed 1", rule);
    }
}
