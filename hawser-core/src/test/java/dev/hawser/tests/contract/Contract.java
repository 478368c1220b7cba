package dev.hawser.tests.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.internal.fabric.Fabric;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Handle;
import dev.hawser.internal.fabric.ListeningSocket;
import dev.hawser.internal.fabric.Pollable;
import dev.hawser.internal.fabric.Poller;
import dev.hawser.internal.fabric.StreamSocket;
import dev.hawser.tests.support.Noise;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Objects;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;

/** Gives each test a testbed, and closes what the test opened, newest first. */
public abstract class Contract {
    private static final Duration STEP = Duration.ofMillis(2);
    private static final Duration PATIENCE = Duration.ofSeconds(30);

    Testbed bed;
    Fabric server;
    Fabric client;
    private final Deque<Handle> opened = new ArrayDeque<>();

    interface Condition {
        boolean holds() throws FabricException;
    }

    record Sockets(StreamSocket client, StreamSocket server) {}

    protected abstract Testbed openTestbed() throws FabricException;

    @BeforeEach
    final void openBed() throws FabricException {
        bed = openTestbed();
        server = bed.server().fabric();
        client = bed.client().fabric();
    }

    @AfterEach
    final void closeBed() throws FabricException {
        while (!opened.isEmpty()) {
            opened.pop().close();
        }
        bed.close();
    }

    final <T extends Handle> T own(T handle) {
        opened.push(handle);
        return handle;
    }

    final void await(String what, Condition condition) throws FabricException {
        long start = server.nanoTime();
        while (!condition.holds()) {
            assertThat(server.nanoTime() - start).as("the wait for " + what).isLessThan(PATIENCE.toNanos());
            bed.pass(STEP);
        }
    }

    /** Gives something that must not happen the time to happen. */
    final void settle() {
        bed.pass(Duration.ofMillis(100));
    }

    /** Returns the events that a poller reports for the handle now. */
    static int readiness(Fabric fabric, Pollable handle, int interest) throws FabricException {
        int[] ready = {0};
        Poller poller = fabric.openPoller();
        Poller.Watch watch = poller.watch(handle, interest, events -> ready[0] = events);
        poller.poll(0, () -> {});
        watch.close();
        poller.close();
        return ready[0];
    }

    final void awaitReady(Fabric fabric, Pollable handle, int event) throws FabricException {
        await("poller event " + event, () -> readiness(fabric, handle, event) == event);
    }

    final ListeningSocket listen() throws FabricException {
        return own(server.listen(new InetSocketAddress(bed.server().address(), 0), 16));
    }

    final Sockets connect() throws FabricException {
        return connect(listen());
    }

    final Sockets connect(ListeningSocket listener) throws FabricException {
        StreamSocket dialled = own(client.connect(
                listener.localAddress(), new InetSocketAddress(bed.client().address(), 0)));
        awaitReady(client, dialled, Poller.WRITABLE);
        dialled.finishConnect();
        awaitReady(server, listener, Poller.READABLE);
        return new Sockets(dialled, own(Objects.requireNonNull(listener.accept())));
    }

    final MemorySegment memory(Fabric fabric, int bytes) throws FabricException {
        return own(fabric.allocate(bytes)).segment();
    }

    static void fill(MemorySegment segment, int seed) {
        segment.copyFrom(MemorySegment.ofArray(Noise.bytes((int) segment.byteSize(), seed)));
    }

    static byte[] bytes(MemorySegment segment, long offset, long length) {
        return segment.asSlice(offset, length).toArray(ValueLayout.JAVA_BYTE);
    }

    static void assertFails(ThrowingCallable call, Integer... errnos) {
        assertThatThrownBy(call)
                .isInstanceOfSatisfying(
                        FabricException.class,
                        e -> assertThat(e.errno()).as(e.getMessage()).isIn((Object[]) errnos));
    }
}
