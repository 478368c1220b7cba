package dev.hawser.internal.handshake;

import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.ListeningSocket;
import dev.hawser.internal.fabric.Poller;
import dev.hawser.internal.fabric.StreamSocket;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.owner.HandleOwner;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.rdma.WarmUp;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.seal.Keys;
import dev.hawser.internal.text.Addresses;
import dev.hawser.internal.tls.TlsSettings;
import dev.hawser.internal.wire.Control;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A listening socket and its handshakes, which it limits in number and duration. Each admitted client goes to the
 * {@link PortHandler} for the link name in its hello.
 */
public final class ListeningPort extends Owner {
    private static final int ACCEPTS_PER_TURN = 16;

    /** The pause after a failed accept. The usual cause is a lack of descriptors, so retrying at once is useless. */
    private static final long PAUSE_NS = 100_000_000;

    /** At max-handshakes, a client that has not finished its hello in this time is dropped to admit the next. */
    private static final long SLOW_HELLO_NS = 1_000_000_000;

    private final NodeServices node;
    private final Options options;
    private final HandleOwner<ListeningSocket> socket;
    private final InetSocketAddress address;
    private final Timer resume = timer(this::listen);

    /** By link name; a plain listener has the empty name. */
    private final Map<String, PortHandler> handlers = new HashMap<>();

    /** The handshakes that are still exchanging hellos, oldest first, each with its start time. */
    private final Map<ServerHandshake, Long> handshakes = new LinkedHashMap<>();

    private int upgrading;
    private boolean listening;

    private ListeningPort(NodeServices node, Options options, HandleOwner<ListeningSocket> socket) {
        super(node.firstLoop().loop(), "port");
        this.node = node;
        this.options = options;
        this.socket = socket;
        this.address = socket.handle().localAddress();
    }

    /** Binds a resolved address, on any thread. The port accepts no client until it has a handler. */
    public static ListeningPort bind(NodeServices node, Owner parent, InetSocketAddress local, Options options)
            throws HawserException {
        try {
            HandleOwner<ListeningSocket> socket = HandleOwner.own(
                    parent,
                    "listening-socket",
                    Addresses.format(local),
                    options.get(Option.REUSE_PORT)
                            ? parent.loop().fabric().listenShared(local, options.get(Option.BACKLOG))
                            : parent.loop().fabric().listen(local, options.get(Option.BACKLOG)));
            ListeningPort port = new ListeningPort(node, options, socket);
            if (!parent.tryAdopt(port) || !socket.moveTo(port)) {
                throw new HawserException.Closed("listen failed: the node is closed", null);
            }
            WarmUp.once(port.loop().fabric(), local.getAddress(), options);
            return port;
        } catch (FabricException e) {
            throw Failures.opening("could not listen on " + Addresses.format(local), e);
        }
    }

    /** Loads what a listener's protection needs, so that a bad file fails the listener and not each client. It blocks. */
    public static void checkSecurity(NodeServices node, Options options) throws HawserException {
        Optional<TlsSettings> tls = TlsSettings.of(options);
        if (tls.isPresent()
                && TlsSettings.asksForClientCertificate(options)
                && !TlsSettings.demandsClientCertificate(options)) {
            throw new HawserException.Refused(
                    "listen failed: tls-client-auth needs a tls-ca-file, which says whose clients to admit", null);
        }
        try {
            if (tls.isPresent()) {
                var _ = node.firstLoop().certificates().context(tls.get(), true);
            }
        } catch (IOException e) {
            throw new HawserException.Refused("listen failed: " + e.getMessage(), e);
        }
        if (Identity.isProtected(options)) {
            Keys.warmUp(node.firstLoop().loop().fabric());
        }
    }

    public InetSocketAddress address() {
        return address;
    }

    /**
     * Dedicates this port to one listener, from any thread. {@code parent} adopts the listener, and the listener adopts
     * the port. Closing either closes the other.
     */
    public void serveAlone(Owner parent, Owner listener, PortHandler handler) throws HawserException {
        if (!parent.tryAdopt(listener) || !moveTo(listener)) {
            throw new HawserException.Closed("listen failed: the node is closed", null);
        }
        whenClosed(listener::close);
        loop().execute(() -> addHandler("", handler));
    }

    /** Serves a link name. Returns false if another handler already serves it. */
    public boolean addHandler(String link, PortHandler handler) {
        boolean free = handlers.putIfAbsent(link, handler) == null;
        listen();
        return free;
    }

    /** Stops serving a link name. The port closes when its last handler is removed. */
    public void removeHandler(String link, PortHandler handler) {
        if (handlers.remove(link, handler) && handlers.isEmpty()) {
            close();
        }
    }

    @Nullable
    PortHandler tenant(String link) {
        return handlers.get(link);
    }

    /**
     * Keeps counting a client against max-handshakes after a handler has taken it. Run the result once, from any
     * thread, when the client's upgrade has ended.
     */
    public Runnable upgrading() {
        upgrading++;
        return () -> loop().execute(() -> {
            upgrading--;
            listen();
        });
    }

    /**
     * Takes back a client that was handed over as a plain peer because it was silent, but has since sent the magic
     * bytes. Call it on the socket's loop.
     */
    public void takeBack(HandleOwner<StreamSocket> client) throws FabricException {
        HandleOwner<StreamSocket> taken = client.passTo(this);
        if (taken != null) {
            loop().execute(() -> {
                if (isOpen() && !isFull()) {
                    guarded(() -> startHandshake(taken, true));
                } else {
                    taken.close();
                }
            });
        }
    }

    /**
     * Logs a failed handshake. A failure after a named link's handler was asked to admit the client is not logged,
     * because refusals are a normal part of the tie-break.
     */
    public void report(HawserException error, boolean afterHandlerAsked) {
        if (isOpen() && (!afterHandlerAsked || handlers.containsKey(""))) {
            loop().errors()
                    .warn(
                            "handshake " + error.getClass(),
                            "a handshake on " + detail() + " failed: " + error.getMessage());
        }
    }

    @Override
    protected String detail() {
        return Addresses.format(address);
    }

    /** Pauses instead of closing, so that an error with one client does not close the port for all the others. */
    @Override
    protected void crashed(Throwable error) {
        loop().errors().report("internal error, after which the listener pauses", error);
        if (isOpen()) {
            pause(PAUSE_NS);
        }
    }

    private void listen() {
        if (!isOpen() || listening) {
            return;
        }
        try {
            socket.watch(Poller.READABLE, _ -> guarded(this::accept));
            listening = true;
        } catch (FabricException e) {
            pauseAfter(e);
        } catch (RuntimeException | Error e) {
            crash(e);
        }
    }

    /** Stops accepting for a while. Clients wait in the kernel's backlog meanwhile. */
    private void pause(long delayNs) {
        resume.after(delayNs);
        try {
            socket.unwatch();
            listening = false;
        } catch (FabricException e) {
            loop().errors().report("a listener could not pause", e);
        }
    }

    private void pauseAfter(FabricException error) {
        loop().errors().warn("accept", "the listener on " + detail() + " pauses: " + error.getMessage());
        pause(PAUSE_NS);
    }

    private void accept() {
        loop().socketsBusy();
        try {
            for (int i = 0; i < ACCEPTS_PER_TURN && isOpen(); i++) {
                // A client is known to be waiting only in the first iteration, so only then drop a slow handshake.
                if (isFull() && (i > 0 || !dropSlowestHandshake())) {
                    return;
                }
                StreamSocket accepted = socket.handle().accept();
                if (accepted == null) {
                    return;
                }
                startHandshake(own(accepted), false);
            }
        } catch (FabricException e) {
            pauseAfter(e);
        }
    }

    private boolean isFull() {
        return handshakes.size() + upgrading >= options.get(Option.MAX_HANDSHAKES);
    }

    private boolean dropSlowestHandshake() {
        ServerHandshake oldest = null;
        long waitedNs = 0;
        for (Map.Entry<ServerHandshake, Long> entry : handshakes.entrySet()) {
            long forClientNs =
                    loop().nowNs() - entry.getValue() - entry.getKey().excusedNs();
            if (forClientNs > waitedNs) {
                oldest = entry.getKey();
                waitedNs = forClientNs;
            }
        }
        if (oldest == null || waitedNs < SLOW_HELLO_NS) {
            pause(SLOW_HELLO_NS - waitedNs);
            return false;
        }
        String why = "it was too slow to say hello while " + options.get(Option.MAX_HANDSHAKES)
                + " handshakes were pending (max-handshakes)";
        oldest.refuse(
                Control.Cause.REFUSED, why, new HawserException.Limit(oldest.peer() + " was dropped: " + why, null));
        return true;
    }

    private HandleOwner<StreamSocket> own(StreamSocket accepted) throws FabricException {
        try {
            return HandleOwner.own(this, "socket", "from " + Addresses.format(accepted.remoteAddress()), accepted);
        } catch (RuntimeException | Error e) {
            accepted.close();
            throw e;
        }
    }

    /** Closes the socket unless a handshake has taken it, since nothing else would before the port closes. */
    private void startHandshake(HandleOwner<StreamSocket> accepted, boolean afterMagic) {
        ServerHandshake handshake = null;
        try {
            handshake = adopt(
                    new ServerHandshake(this, node, options, accepted.handle().remoteAddress()));
            run(handshake, accepted, afterMagic);
        } catch (RuntimeException | Error e) {
            if (handshake != null) {
                handshake.close();
            }
            throw e;
        } finally {
            if (equals(accepted.parent())) {
                accepted.close();
            }
        }
    }

    private void run(ServerHandshake handshake, HandleOwner<StreamSocket> accepted, boolean afterMagic) {
        handshakes.put(handshake, loop().nowNs());
        handshake.whenClosed(() -> {
            handshakes.remove(handshake);
            listen();
        });
        if (afterMagic) {
            handshake.skipMagic();
        }
        handshake.guarded(() -> handshake.start(accepted));
    }
}
