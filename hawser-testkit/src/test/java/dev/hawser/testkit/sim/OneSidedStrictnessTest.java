package dev.hawser.testkit.sim;

import static dev.hawser.internal.fabric.AccessFlags.LOCAL_WRITE;
import static dev.hawser.internal.fabric.AccessFlags.REMOTE_READ;
import static dev.hawser.internal.fabric.AccessFlags.REMOTE_WRITE;
import static dev.hawser.internal.fabric.AccessFlags.WINDOW_BIND;
import static dev.hawser.internal.fabric.QueuePairHandle.SIGNALLED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.hawser.internal.fabric.DeviceEvent;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Handle;
import dev.hawser.internal.fabric.MemoryRegion;
import dev.hawser.internal.fabric.MemoryWindow;
import dev.hawser.internal.fabric.OneSided;
import dev.hawser.internal.fabric.Transition;
import dev.hawser.internal.fabric.WorkStatus;
import dev.hawser.testkit.sim.os.Hazard;
import dev.hawser.testkit.sim.rdma.Profile;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The simulated devices' rules for READs, WRITEs, windows and lent memory, and the races that they play out. */
class OneSidedStrictnessTest {
    private static final OneSided OPEN = new OneSided(REMOTE_READ | REMOTE_WRITE, 2, 2);
    private static final int LENGTH = 64;

    private final Simulation sim = new Simulation(1);
    private Adapter near;
    private Adapter far;
    private MemoryRegion exposed;

    @AfterEach
    void end() {
        sim.close();
    }

    @Test
    void aQueuePairThatIssuesNoReadsMayPostNone() throws FabricException {
        connect(Profile.MLX5, OneSided.NONE, OPEN);
        assertBreaks("issues none", this::read);
    }

    @Test
    void aQueuePairMayNotIssueMoreReadsThanItsPeerServes() throws FabricException {
        connect(Profile.MLX5, new OneSided(0, 0, 3), OPEN);
        assertBreaks("serves 2 READs at once", this::read);
    }

    @Test
    void aReadHasOneEntry() throws FabricException {
        connect(Profile.MLX5);
        near.queuePair.stageRead(1, SIGNALLED, exposed.address(), exposed.remoteKey());
        near.queuePair.stageEntry(near.region.address() + LENGTH, LENGTH, near.region.localKey());
        assertBreaks("one scatter entry", this::post);
    }

    @Test
    void aReadsDestinationIsTheDevicesUntilTheResponse() throws FabricException {
        connect(Profile.MLX5);
        read();
        assertThat(firstByte(near)).isNotZero();
        assertBreaks("written while posted", () -> near.memory.segment().fill((byte) 0));
    }

    @Test
    void aQueuePairsOwnFlagsRefuseAnAccessAndBothEndsFailWithNoRuleBroken() throws FabricException {
        connect(Profile.MLX5, OPEN, new OneSided(REMOTE_READ, 2, 0));
        far.receive(far.queuePair, 1);
        near.receive(near.queuePair, 1);

        write(7);

        assertThat(statuses(near)).containsExactlyInAnyOrder(WorkStatus.REMOTE_ACCESS, WorkStatus.FLUSHED);
        assertThat(statuses(far)).containsExactly(WorkStatus.FLUSHED);
        assertThat(far.context.nextEvent()).extracting(DeviceEvent::kind).isEqualTo(DeviceEvent.Kind.QUEUE_PAIR_FAILED);
        assertThat(firstByte(far)).isZero();
    }

    @Test
    void aWriteWhoseAcknowledgementIsLostIsNotAppliedAgain() throws FabricException {
        connect(Profile.MLX5);
        write(7);
        loseTheAnswer();
        far.memory.segment().fill((byte) 8);

        assertThat(statuses(near)).containsExactly(WorkStatus.SUCCESS);
        assertThat(firstByte(far)).isEqualTo(8);
        assertThat(far.host.port(0).oneSidedBytes()).isEqualTo(LENGTH);
    }

    @Test
    void aReadWhoseResponseIsLostIsServedAgainEvenIfALaterRequestIsAcknowledged() throws FabricException {
        connect(Profile.MLX5);
        read();
        loseTheAnswer();
        far.memory.segment().fill((byte) 8);
        near.queuePair.stageWrite(2, SIGNALLED, 0, 0);
        near.queuePair.postSends();

        assertThat(statuses(near)).containsExactly(WorkStatus.SUCCESS, WorkStatus.SUCCESS);
        assertThat(firstByte(near)).isEqualTo(8);
        assertThat(near.host.port(0).oneSidedBytes()).isEqualTo(LENGTH);
    }

    @Test
    void aWriteInFlightLandsAfterItsSenderIsGone() throws FabricException {
        connect(Profile.RXE);
        startSlowWrite();

        near.queuePair.close();

        pause();
        assertThat(firstByte(far)).isEqualTo(7);
    }

    @Test
    void aSoftwareDeviceFinishesACopyAfterErrorAndDeregistration() throws FabricException {
        connect(Profile.RXE);
        startSlowWrite();

        far.queuePair.modify(new Transition.Fail());
        exposed.close();

        pause();
        assertThat(firstByte(far)).isEqualTo(7);
    }

    @Test
    void destroyingTheQueuePairStopsThatCopy() throws FabricException {
        connect(Profile.RXE);
        startSlowWrite();

        far.queuePair.close();

        pause();
        assertThat(firstByte(far)).isZero();
    }

    @Test
    void memoryOutlivesThatCopy() throws FabricException {
        connect(Profile.RXE);
        startSlowWrite();
        exposed.close();
        far.region.close();
        assertBreaks("freed while", far.memory::close);
    }

    @Test
    void aRegionCannotCloseUnderAWindow() throws FabricException {
        connect(Profile.MLX5);
        MemoryWindow window = bind(exposed);

        assertThatThrownBy(exposed::close).hasMessageContaining("EBUSY");

        window.close();
        exposed.close();
    }

    @Test
    void aQueuePairOutlivesItsWindows() throws FabricException {
        connect(Profile.MLX5);
        bind(exposed);
        assertBreaks("while a window is bound", far.queuePair::close);
    }

    @Test
    void aWindowNeedsARegionThatAllowsIt() throws FabricException {
        connect(Profile.MLX5);
        MemoryWindow window = far.domain.allocateWindow();
        far.queuePair.stageBind(1, window, far.region, far.region.address(), LENGTH, REMOTE_READ);
        assertBreaks("allows no windows", far.queuePair::postSends);
    }

    @Test
    void aDeviceWithoutWindowsMayNotBeAskedForOne() throws FabricException {
        far = new Adapter(sim.host("far", Profile.MLX5.withWindows(false)));
        assertBreaks("says that it cannot", far.domain::allocateWindow);
    }

    @Test
    void anOnDemandRegionPinsNothingAndTakesAReceive() throws FabricException {
        connect(Profile.MLX5);
        long pinned = far.fabric.process().pinned().used();
        MemoryRegion view = far.domain.registerOnDemand().cover(far.memory.segment());
        far.queuePair.stageReceive(1, view.address(), LENGTH, view.localKey());
        far.queuePair.postReceives();
        near.scribbleOnSend();

        near.send(0);

        assertThat(statuses(far)).containsExactly(WorkStatus.SUCCESS);
        assertThat(firstByte(far)).isEqualTo(1);
        assertThat(far.fabric.process().pinned().used()).isEqualTo(pinned);
    }

    @Test
    void anApplicationsMemoryMustBeHeldToBeRegistered() throws FabricException {
        connect(Profile.MLX5);
        assertBreaks("not held", () -> far.domain.register(MemorySegment.ofArray(new byte[8]), 0));
    }

    @Test
    void theLastHoldOutlivesTheRegions() throws FabricException {
        connect(Profile.MLX5);
        MemorySegment lent = MemorySegment.ofArray(new byte[8]);
        Handle first = far.fabric.hold(lent);
        Handle second = far.fabric.hold(lent.asSlice(4));
        far.domain.register(lent.asSlice(4).asReadOnly(), REMOTE_READ);
        first.close();
        assertBreaks("closed before", second::close);
    }

    @Test
    void anArenaOutlivesItsHold() throws FabricException {
        connect(Profile.MLX5);
        Arena arena = Arena.ofShared();
        Handle hold = far.fabric.hold(arena.allocate(8));
        arena.close();
        assertBreaks("closed while it was held", hold::close);
    }

    @Test
    void onIwarpAReadsDestinationNeedsRemoteWriteAccess() throws FabricException {
        connectOnIwarp();
        assertBreaks("on iWARP remote write access", this::read);
    }

    @Test
    void onIwarpNotEvenAWriteMayComeFirstFromTheListeningSide() throws FabricException {
        connectOnIwarp();
        far.queuePair.stageWrite(1, SIGNALLED, 0, 0);
        assertBreaks("the connecting side sends first", far.queuePair::postSends);
    }

    @Test
    void onIwarpAWriteCompletesBeforeItArrivesAndIsResentAsItWas() throws FabricException {
        connectOnIwarp();
        far.host.port(0).silent(true);
        write(7);
        assertThat(statuses(near)).containsExactly(WorkStatus.SUCCESS);
        assertThat(firstByte(far)).isZero();

        near.memory.segment().fill((byte) 8);
        far.host.port(0).silent(false);

        sim.runFor(Duration.ofSeconds(1));
        assertThat(firstByte(far)).isEqualTo(7);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void writesBindsAndReadsCompleteInOrderThroughLossAndDelay(boolean software) throws FabricException {
        connect(software ? Profile.RXE : Profile.MLX5);
        MemoryRegion bindable = near.domain.register(near.memory.segment(), WINDOW_BIND);
        sim.world().rate(Hazard.PACKET_LOSS, 0.02);
        sim.world().rate(Hazard.DELAY, 0.1);
        for (int round = 1; round < 120; round++) {
            MemoryWindow window = near.domain.allocateWindow();
            near.memory.segment().asSlice(LENGTH, LENGTH).fill((byte) round);
            near.queuePair.stageWrite(0, SIGNALLED, exposed.address(), exposed.remoteKey());
            near.queuePair.stageEntry(near.region.address() + LENGTH, LENGTH, near.region.localKey());
            near.queuePair.stageRead(1, SIGNALLED, 0, 0);
            near.queuePair.stageBind(2, window, bindable, bindable.address(), LENGTH, REMOTE_READ);
            near.queuePair.stageRead(3, SIGNALLED, exposed.address(), exposed.remoteKey());
            post();
            sim.runFor(Duration.ofSeconds(1));

            assertThat(statuses(near)).hasSize(4).containsOnly(WorkStatus.SUCCESS);
            assertThat(IntStream.range(0, 4).mapToLong(near.queue::workId)).isSorted();
            assertThat(firstByte(near)).isEqualTo(round);
            window.close();
        }
    }

    private void connectOnIwarp() throws FabricException {
        near = new Adapter(sim.host("near", Profile.SIW), OPEN);
        far = new Adapter(sim.host("far", Profile.SIW), OPEN);
        near.dial(far, this::pause);
        exposed = far.domain.register(far.memory.segment(), LOCAL_WRITE | REMOTE_READ | REMOTE_WRITE);
    }

    private void connect(Profile profile) throws FabricException {
        connect(profile, OPEN, OPEN);
    }

    private void connect(Profile profile, OneSided nearSide, OneSided farSide) throws FabricException {
        near = new Adapter(sim.host("near", profile), nearSide);
        far = new Adapter(sim.host("far", profile), farSide);
        near.connect(far);
        far.connect(near);
        exposed = far.domain.register(far.memory.segment(), LOCAL_WRITE | REMOTE_READ | REMOTE_WRITE | WINDOW_BIND);
    }

    private MemoryWindow bind(MemoryRegion region) throws FabricException {
        MemoryWindow window = far.domain.allocateWindow();
        far.queuePair.stageBind(1, window, region, region.address(), LENGTH, REMOTE_READ);
        far.queuePair.postSends();
        assertThat(statuses(far)).containsExactly(WorkStatus.SUCCESS);
        return window;
    }

    private void read() throws FabricException {
        near.queuePair.stageRead(1, SIGNALLED, exposed.address(), exposed.remoteKey());
        post();
    }

    private void write(int value) throws FabricException {
        near.memory.segment().asSlice(0, LENGTH).fill((byte) value);
        near.queuePair.stageWrite(1, SIGNALLED, exposed.address(), exposed.remoteKey());
        post();
    }

    private void post() throws FabricException {
        near.queuePair.stageEntry(near.region.address(), LENGTH, near.region.localKey());
        near.queuePair.postSends();
    }

    /** Returns between the check of the key and the copy. */
    private void startSlowWrite() throws FabricException {
        far.host.device().copyTime(Duration.ofMillis(2));
        write(7);
        sim.runFor(Duration.ofMillis(1));
        assertThat(firstByte(far)).isZero();
    }

    private void loseTheAnswer() {
        sim.await("the access", Duration.ofMillis(1), () -> far.host.port(0).oneSidedBytes() > 0);
        near.host.port(0).silent(true);
        sim.runFor(Duration.ofMillis(1));
        near.host.port(0).silent(false);
    }

    private List<Integer> statuses(Adapter adapter) throws FabricException {
        pause();
        return IntStream.range(0, adapter.queue.poll())
                .mapToObj(adapter.queue::status)
                .toList();
    }

    private static int firstByte(Adapter adapter) {
        return adapter.memory.segment().get(ValueLayout.JAVA_BYTE, 0);
    }

    /** Longer than an ACK timeout. */
    private void pause() {
        sim.runFor(Duration.ofMillis(100));
    }

    private void assertBreaks(String rule, ThrowingCallable misuse) {
        assertThat(sim.world().violations()).isEmpty();
        var _ = catchThrowable(misuse);
        assertThatThrownBy(this::pause).isInstanceOf(SimulationFailure.class).hasMessageContaining(rule);
    }
}
