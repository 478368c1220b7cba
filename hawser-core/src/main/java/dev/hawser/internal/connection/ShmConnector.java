package dev.hawser.internal.connection;

import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.LocalIpc;
import dev.hawser.internal.fabric.LocalListener;
import dev.hawser.internal.fabric.LocalSocket;
import dev.hawser.internal.fabric.Memory;
import dev.hawser.internal.fabric.Poller;
import dev.hawser.internal.fabric.SharedMemory;
import dev.hawser.internal.owner.HandleOwner;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.path.ShmPath;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.text.Units;
import dev.hawser.internal.wire.Control;
import dev.hawser.internal.wire.Violation;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.security.MessageDigest;
import java.util.ArrayDeque;
import java.util.HexFormat;
import java.util.Objects;
import java.util.Optional;
import java.util.Queue;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * Sets up shared memory, once, before any other transport is tried. It owns the handles until the path takes them.
 *
 * <pre>{@code
 *   client                                server
 *   SHM_OFFER  ---------- TCP ---------->
 *              <===== Unix socket ======  the server's token and ring
 *   its token  ====== Unix socket ======>
 *   and ring   <--------- TCP ----------  SHM_UP
 * }</pre>
 *
 * Either end may give up with SHM_DOWN, except that the client must not once it has sent its ring. Anyone on the host can see the Unix socket's name, but only the two ends of the TCP socket know the tokens.
 */
final class ShmConnector extends Owner {
    private enum Step {
        /** The server waits for SHM_OFFER, or for a frame which shows that none will come. */
        IDLE,
        /** An end waits for the other's token and ring. */
        ATTACHING,
        /** The client waits for SHM_UP. */
        AGREEING
    }

    private interface Work {
        void run() throws FabricException;
    }

    /** The connections to the client's Unix socket that may stay silent at once. A further one displaces the oldest. */
    private static final int MAX_CALLERS = 8;

    private static final int TOKEN_BYTES = 16;

    private final ConnectionState connection;
    private final PathPolicy policy;
    private final LoopResources resources;
    private final Paths paths;
    private final Negotiated negotiated;
    private final Options options;
    private final String folder;
    private final String name;
    private final Queue<HandleOwner<LocalSocket>> callers = new ArrayDeque<>(1);
    private Step step = Step.IDLE;
    private @Nullable LocalIpc ipc;
    private Control.@Nullable ShmOffer offer;
    private @Nullable HandleOwner<LocalListener> listener;
    private @Nullable HandleOwner<SharedMemory> ownRing;
    private ShmPath.@Nullable Attachment attachment;

    ShmConnector(ConnectionState connection, PathPolicy policy, LoopResources resources, Paths paths) {
        super(resources.loop(), "shm-setup");
        this.connection = connection;
        this.policy = policy;
        this.resources = resources;
        this.paths = paths;
        this.negotiated = connection.negotiated();
        this.options = negotiated.options();
        this.folder = options.get(Option.SHM_FOLDER);
        // The server's nonce is chosen last, so no client can make the server connect to a socket of its choice.
        UUID own = negotiated.own().nonce();
        UUID peer = negotiated.peer().nonce();
        this.name = "hawser-"
                .concat(HexFormat.of()
                        .formatHex(bytesOf(new UUID(
                                own.getMostSignificantBits() ^ peer.getMostSignificantBits(),
                                own.getLeastSignificantBits() ^ peer.getLeastSignificantBits()))));
    }

    void start() {
        if (!negotiated.client()) {
            return;
        }
        if (objection(!folder.isEmpty()).isPresent()) {
            end("");
        } else {
            runOrGiveUp(this::offer);
        }
    }

    void onControl(Control.AboutShm control) throws Violation {
        switch (control) {
            case Control.ShmDown down -> end(down.reason().isEmpty() ? "the peer declined it" : down.reason());
            case Control.ShmOffer offered when step == Step.IDLE -> runOrGiveUp(() -> answer(offered));
            case Control.ShmUp _
            when step == Step.AGREEING -> {
                try {
                    comeUp(openPath());
                } catch (FabricException e) {
                    connection.abort(
                            Failures.opening("the connection to " + negotiated.peerAddress() + " could not start", e));
                }
            }
            default -> throw new Violation("it sent " + control.getClass().getSimpleName() + " out of turn");
        }
    }

    /** The peer has gone on to RDMA. A client does so without a word if it has no cause to try shared memory. */
    void onRdmaFrame() throws Violation {
        if (step != Step.IDLE) {
            throw new Violation("it began an RDMA path while shared memory was being set up");
        }
        end("");
    }

    /** Returns why this end does not share memory unless that is required. */
    private Optional<String> objection(boolean inFolder) {
        if (negotiated.shmRequired()) {
            return Optional.empty();
        }
        if (!options.get(Option.DEVICE).isEmpty()
                || !options.get(Option.RDMA_ADDRESS).isEmpty()) {
            return Optional.of("a device or an rdma-address is named");
        }
        return inFolder || negotiated.isLocal()
                ? Optional.empty()
                : Optional.of(
                        "the peer's address is not this end's; containers on one host need the option shm-folder");
    }

    private boolean allowsOtherUsers() {
        return options.get(Option.SHM_OTHER_USERS) && !negotiated.security().seals();
    }

    private void offer() throws FabricException {
        HandleOwner<LocalListener> opened = HandleOwner.own(this, "unix-listener", name, ipc().listen(folder, name));
        listener = opened;
        opened.watch(Poller.READABLE, _ -> runOrGiveUp(() -> accept(opened.handle())));
        offer = new Control.ShmOffer(!folder.isEmpty(), allowsOtherUsers(), newToken(), newToken());
        step = Step.ATTACHING;
        paths.sendControlFrame(offer);
        // A Netty server that is not accepting does not attach, and its clients must still get their connections.
        long leftNs = connection.handshakeDeadlineNs() - loop().nowNs();
        long timeoutNs = negotiated.shmRequired()
                ? leftNs / 16 * 15
                : Math.min(leftNs / 2, options.get(Option.UPGRADE_TIMEOUT).toNanos());
        timer(() -> {
                    if (step == Step.ATTACHING) {
                        giveUp("the server did not attach within " + Units.time(timeoutNs));
                    }
                })
                .after(timeoutNs);
    }

    private void answer(Control.ShmOffer offered) throws FabricException {
        offer = offered;
        Optional<String> objection = offered.inFolder() && folder.isEmpty()
                ? Optional.of("no shm-folder is set, though the client has one")
                : objection(offered.inFolder());
        if (objection.isPresent()) {
            giveUp(objection.get());
            return;
        }
        HandleOwner<LocalSocket> socket;
        try {
            socket = HandleOwner.own(this, "unix-socket", name, ipc().connect(offered.inFolder() ? folder : "", name));
        } catch (FabricException e) {
            if (e.errno() != Errno.ECONNREFUSED && e.errno() != Errno.ENOENT) {
                throw e;
            }
            giveUp(
                    offered.inFolder()
                            ? "the client's socket is not in " + folder
                                    + "; both ends need the same shm-folder, on one host"
                            : "the client's Unix socket is out of reach, so it is on another host, or in a container that needs the option shm-folder");
            return;
        }
        if (!socket.handle().isSameUser() && !(offered.otherUsers() && allowsOtherUsers())) {
            giveUp("the client belongs to another user, "
                    + (negotiated.security().seals()
                            ? "and shared memory is not encrypted"
                            : "which both ends must allow with the option shm-other-users"));
            return;
        }
        step = Step.ATTACHING;
        sendRing(socket.handle(), offered.serverToken());
        watch(socket);
    }

    private void accept(LocalListener from) throws FabricException {
        LocalSocket accepted = from.accept();
        if (accepted == null) {
            return;
        }
        HandleOwner<LocalSocket> caller = HandleOwner.own(this, "unix-socket", name, accepted);
        if (!accepted.isSameUser() && !allowsOtherUsers()) {
            caller.close();
            return;
        }
        callers.add(caller);
        if (callers.size() > MAX_CALLERS) {
            callers.remove().close();
        }
        watch(caller);
    }

    private void watch(HandleOwner<LocalSocket> socket) throws FabricException {
        socket.watch(Poller.READABLE, _ -> runOrGiveUp(() -> readToken(socket)));
    }

    private void readToken(HandleOwner<LocalSocket> socket) throws FabricException {
        Control.ShmOffer tokens = Objects.requireNonNull(offer);
        byte[] token = new byte[TOKEN_BYTES];
        int count = socket.handle().read(token);
        if (count == 0) {
            return;
        }
        if (count < TOKEN_BYTES
                || !MessageDigest.isEqual(
                        token, bytesOf(negotiated.client() ? tokens.serverToken() : tokens.clientToken()))) {
            // A stranger must not end the client's set-up. If the socket was the peer's, its SHM_DOWN gives the reason.
            callers.remove(socket);
            socket.close();
            if (!negotiated.client() && count > 0) {
                giveUp("a stranger answered on the client's Unix socket");
            }
            return;
        }
        socket.unwatch();
        HandleOwner<Memory> peerRing = HandleOwner.open(
                this,
                "peer-ring",
                Units.size(ShmPath.RING_BYTES),
                () -> socket.handle().mapReceived(ShmPath.RING_BYTES));
        if (negotiated.client()) {
            Objects.requireNonNull(listener).close();
            callers.remove(socket);
            callers.forEach(Owner::close);
            sendRing(socket.handle(), tokens.clientToken());
            step = Step.AGREEING;
        }
        attachment = new ShmPath.Attachment(socket, Objects.requireNonNull(ownRing), peerRing);
        if (!negotiated.client()) {
            ShmPath path = openPath();
            paths.sendControlFrame(new Control.ShmUp());
            comeUp(path);
        }
    }

    private void sendRing(LocalSocket socket, UUID token) throws FabricException {
        ownRing = HandleOwner.own(this, "ring", Units.size(ShmPath.RING_BYTES), ipc().allocate(ShmPath.RING_BYTES));
        socket.send(bytesOf(token), ownRing.handle());
        ownRing.handle().closeDescriptor();
    }

    private ShmPath openPath() throws FabricException {
        PathState state = paths.newPath((_, cause) -> policy.onShmLost(cause));
        ShmPath path = connection.adopt(new ShmPath(
                Objects.requireNonNull(attachment),
                ipc(),
                resources.rings(),
                resources.pool(),
                resources.pausedHandlers().budget(),
                options,
                policy.incomingFrames(state, null),
                connection.streams()));
        try {
            path.open();
        } catch (FabricException e) {
            path.close();
            throw e;
        }
        state.up = true;
        paths.add(state, path);
        return path;
    }

    private void comeUp(ShmPath path) {
        close();
        policy.onShmUp(path);
    }

    private void runOrGiveUp(Work work) {
        try {
            if (connection.phase() == ConnectionPhase.UPGRADING) {
                loop().socketsBusy();
                work.run();
            }
        } catch (FabricException e) {
            giveUp(String.valueOf(e.getMessage()));
        } catch (RuntimeException | Error e) {
            crash(e);
        }
    }

    private void giveUp(String why) {
        String reason = "on the " + negotiated.role() + ", " + why;
        paths.sendControlFrame(new Control.ShmDown(reason));
        end(reason);
    }

    private void end(String reason) {
        close();
        if (connection.phase() == ConnectionPhase.UPGRADING) {
            policy.onShmDown(reason);
        }
    }

    @Override
    protected void crashed(Throwable error) {
        connection.crash(error);
    }

    /** The server removes the socket's file too, because a client that is killed cannot. */
    @Override
    protected void release() {
        if (!negotiated.client() && !folder.isEmpty()) {
            try {
                ipc().remove(folder, name);
            } catch (FabricException _) {
                // This node cannot use Unix sockets.
            }
        }
    }

    private LocalIpc ipc() throws FabricException {
        if (ipc == null) {
            ipc = loop().fabric().localIpc();
        }
        return ipc;
    }

    private UUID newToken() {
        return new UUID(resources.random(), resources.random());
    }

    private static byte[] bytesOf(UUID token) {
        return ByteBuffer.allocate(TOKEN_BYTES)
                .order(ByteOrder.LITTLE_ENDIAN)
                .putLong(token.getMostSignificantBits())
                .putLong(token.getLeastSignificantBits())
                .array();
    }
}
