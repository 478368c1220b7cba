package dev.hawser.bench.engine;

import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Listener;
import dev.hawser.Message;
import dev.hawser.Options;
import dev.hawser.SendBuffer;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.node.DrivenNode;
import dev.hawser.internal.node.Nodes;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;

/** Two nodes and an RDMA connection between them, with the default options. The calling thread drives both loops. */
public final class Engine {
    public static final int STREAM = 4096;
    private static final int SIZE = 64;

    private final NullFabric fabric = new NullFabric();
    private final MemorySegment payload = Arena.ofAuto().allocate(SIZE, Long.BYTES);
    private final Loop sender;
    private final Loop receiver;
    private final Connection connection;
    private long sent;
    private long received;
    private boolean following;
    private long filledAt;
    private boolean inPlace;

    private Engine() throws HawserException, FabricException {
        Options options = Options.builder()
                .set("rdma-address", "127.0.0.1")
                .set("handshake-timeout", "1min")
                .set("upgrade-timeout", "30s")
                .set("peer-timeout", "24h")
                .set("path-timeout", "1h")
                .build();
        DrivenNode server = Nodes.driven(fabric, options);
        DrivenNode client = Nodes.driven(fabric, options);
        sender = client.loops().getFirst();
        receiver = server.loops().getFirst();
        Listener listener = server.node().listen("127.0.0.1:0");
        listener.onAccept(accepted -> accepted.onMessage(this::take));
        CompletableFuture<Connection> dialled =
                client.node().connectAsync("127.0.0.1:" + listener.address().getPort());
        while (!dialled.isDone()) {
            sender.step();
            receiver.step();
        }
        connection = dialled.join();
        if (!connection.transport().rdma()) {
            throw new IllegalStateException("the null device was not used: " + connection.transport());
        }
        sender.enter();
        receiver.enter();
    }

    public static Engine connected() {
        try {
            return new Engine();
        } catch (HawserException | FabricException e) {
            throw new IllegalStateException(e);
        }
    }

    /** One message, with a turn of each loop. */
    public void sendAlone() throws HawserException {
        send();
        deliver();
    }

    /** {@link #STREAM} messages that are waiting together. */
    public void sendStream() throws HawserException {
        for (int i = 0; i < STREAM; i++) {
            send();
        }
        deliver();
    }

    /** The first half of {@link #sendStream}, with copying sends, for a thread that is not the loops'. */
    public void fillStream() throws HawserException {
        for (int i = 0; i < STREAM; i++) {
            payload.set(ValueLayout.JAVA_LONG, 0, sent++);
            if (!connection.trySend(payload)) {
                throw new IllegalStateException("the send queue is full");
            }
        }
    }

    /** Sends one message, and returns whether the device's own copy was all that moved it from the sender to the handler. */
    public boolean sendsInPlace(int size) throws HawserException {
        SendBuffer out;
        while ((out = connection.tryAcquire(size)) == null) {
            receiver.turn(0);
            sender.turn(0);
        }
        fabric.device.longestMove = 0;
        filledAt = out.segment().address();
        out.putLong(0, sent++);
        out.send(size);
        following = true;
        deliver();
        following = false;
        return inPlace;
    }

    /** Returns the time that the device has spent on copying long ranges. */
    public long deviceCopyNanos() {
        return fabric.device.copyNanos;
    }

    public long received() {
        return received;
    }

    /** Returns how often a loop has asked the kernel for events, which is the only system call that it makes here. */
    public long systemCalls() {
        return fabric.polls;
    }

    /** Returns the posts and polls so far, each of which is a foreign call on a real device. */
    public long deviceCalls() {
        return fabric.device.calls;
    }

    private void send() throws HawserException {
        SendBuffer out = Objects.requireNonNull(connection.tryAcquire(SIZE));
        out.putLong(0, sent++);
        out.send(SIZE);
    }

    /** Runs both loops until all that was sent has arrived. */
    public void deliver() {
        while (received < sent) {
            sender.turn(0);
            receiver.turn(0);
        }
    }

    private void take(Message message) {
        if (message.getLong(0) != received++) {
            throw new IllegalStateException("a message is out of order");
        }
        if (following) {
            inPlace = message.segment().address() - filledAt == fabric.device.lastMove;
        }
    }
}
