package dev.hawser.internal.handshake;

import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.internal.connection.LoopResources;
import dev.hawser.internal.connection.Negotiated;
import dev.hawser.internal.connection.Security;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Poller;
import dev.hawser.internal.fabric.StreamSocket;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.memory.Chunk;
import dev.hawser.internal.memory.Pool;
import dev.hawser.internal.owner.Evictable;
import dev.hawser.internal.owner.HandleOwner;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.text.Units;
import dev.hawser.internal.tls.Certificates;
import dev.hawser.internal.tls.TlsErrors;
import dev.hawser.internal.tls.TlsSettings;
import dev.hawser.internal.wire.Control;
import dev.hawser.internal.wire.ControlCodec;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Violation;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/**
 * The exchange of hellos on a new socket, within the handshake-timeout. It never reads past the handshake's last byte,
 * so the socket can pass to the connection with nothing buffered.
 */
abstract class Handshake extends Owner implements Evictable {
    final LoopResources resources;
    final Options options;
    final long deadlineNs;
    private final Timer deadline = timer(this::onDeadline);
    private @Nullable PlainPeerPolicy plainPeers;
    private @Nullable HandleOwner<StreamSocket> socket;
    private @Nullable TlsSocket tls;
    private @Nullable Chunk in;
    private @Nullable Chunk out;
    private int frameStart = ControlCodec.MAGIC_LENGTH;
    private int filled;
    private int written;
    private int toWrite;
    private boolean magicSent;
    private @Nullable Runnable afterWrite;
    private @Nullable HawserException failure;
    private boolean handedOver;

    Handshake(LoopResources resources, String kind, Options options) {
        super(resources.loop(), kind);
        this.resources = resources;
        this.options = options;
        this.deadlineNs = loop().fabric().nanoTime()
                + options.get(Option.HANDSHAKE_TIMEOUT).toNanos();
    }

    abstract boolean isServer();

    /** Names the other end, for messages. */
    abstract String peer();

    /** {@code frame} is the control frame as it arrived. */
    abstract void onControl(Control control, byte[] frame) throws Violation, FabricException, SSLException;

    /** Frames can be sent and read from now on. */
    abstract void onReadyForHello() throws FabricException;

    /** Reports a failure, after everything has been released. Not called if the socket was handed over. */
    abstract void failed(HawserException error);

    /** Hands a peer that does not speak Hawser to {@code policy} instead of refusing it. Call it before starting. */
    final void allowPlainPeers(PlainPeerPolicy policy) {
        plainPeers = Identity.isProtected(options) ? null : policy;
    }

    /** Skips the magic bytes, because the socket's previous owner has read them. Call it before starting. */
    final void skipMagic() {
        filled = ControlCodec.MAGIC_LENGTH;
    }

    /** Starts the deadline, on the loop. */
    final void begin() {
        deadline.at(deadlineNs);
    }

    /**
     * Starts reading from a connected socket, which must be this handshake's child. The handshake may have closed by
     * the time this returns. For the other parameters, see {@link TlsExchange}.
     */
    final void startReading(HandleOwner<StreamSocket> connected, @Nullable String host, boolean verifiesHost)
            throws FabricException {
        socket = connected;
        if (plainPeers != null && plainPeers.patienceNs() == 0) {
            var _ = handOverIfNoMagic(PlainPeerPolicy.Evidence.SILENCE);
            return;
        }
        if (plainPeers != null) {
            timer(() -> handOverIfNoMagic(PlainPeerPolicy.Evidence.SILENCE)).after(plainPeers.patienceNs());
        }
        in = resources.pool().take(Pool.SMALL);
        MemorySegment.copy(ControlCodec.magic(), 0, in.memory(), ValueLayout.JAVA_BYTE, 0, filled);
        out = resources.pool().take(Pool.SMALL);
        Optional<TlsSettings> settings = TlsSettings.of(options);
        if (settings.isEmpty()) {
            connected.watch(Poller.READABLE, _ -> guarded(this::onReady));
            onReadyForHello();
            return;
        }
        Certificates certificates = resources.certificates();
        tls = adopt(new TlsSocket(connected, certificates, resources.pool(), new TlsEvents()));
        tls.start(() -> new TlsExchange(certificates, settings.get(), options, host, verifiesHost), host != null);
    }

    /** Returns how much of its time does not count as the peer's slowness: this end's certificate work, and an allowance for the peer's. */
    final long excusedNs() {
        return tls == null || !tls.hasHeard()
                ? 0
                : tls.ownTimeNs() + options.get(Option.HANDSHAKE_TIMEOUT).toNanos() / 3;
    }

    /** Returns the TLS session that the hellos cross in, or null. */
    final @Nullable TlsExchange tls() {
        return tls == null ? null : tls.exchange();
    }

    /** Sends a frame, reads nothing until it has been written, and then runs {@code next}. */
    final void send(Control control, Runnable next) throws FabricException {
        byte[] magic = magicSent ? new byte[0] : ControlCodec.magic();
        byte[] frame = ControlCodec.encode(control);
        MemorySegment memory = Objects.requireNonNull(out).memory();
        MemorySegment.copy(magic, 0, memory, ValueLayout.JAVA_BYTE, 0, magic.length);
        MemorySegment.copy(frame, 0, memory, ValueLayout.JAVA_BYTE, magic.length, frame.length);
        magicSent = true;
        written = 0;
        toWrite = magic.length + frame.length;
        afterWrite = next;
        write();
    }

    /** Sends the peer a CLOSE with the reason, as much of it as the socket takes at once, and fails the handshake. */
    final void refuse(Control.Cause cause, String text, HawserException error) {
        try {
            if (tls == null || tls.isEstablished()) {
                send(new Control.Close(cause, text, List.of()), () -> {});
            }
        } catch (FabricException e) {
            error.addSuppressed(e);
        }
        fail(error);
    }

    final Negotiated terms(boolean client, Identity identity, Control.Hello own, Control.Hello peer, Security security)
            throws FabricException {
        StreamSocket handle = Objects.requireNonNull(socket).handle();
        return new Negotiated(
                client,
                identity.options(),
                own,
                peer,
                handle.localAddress(),
                handle.remoteAddress(),
                identity.rails(),
                security);
    }

    /**
     * Offers the socket to {@code next}, and closes the handshake. The socket closes too, unless {@code next} took it.
     */
    final void handOver(Negotiated negotiated, Consumer<HandshakeResult> next) {
        handedOver = true;
        next.accept(new HandshakeResult(negotiated, Objects.requireNonNull(socket), deadlineNs));
        close();
    }

    /** Hands the socket to the {@link PlainPeerPolicy}, if there is one, and returns whether it did. */
    final boolean handOverAsPlain(PlainPeerPolicy.Evidence evidence) {
        if (plainPeers == null) {
            return false;
        }
        byte[] firstBytes =
                in == null ? new byte[0] : in.memory().asSlice(0, filled).toArray(ValueLayout.JAVA_BYTE);
        handedOver = true;
        plainPeers.taker().accept(new PlainPeerPolicy.PlainPeer(Objects.requireNonNull(socket), firstBytes, evidence));
        close();
        return true;
    }

    final void fail(HawserException error) {
        if (isOpen()) {
            failure = error;
            close();
        }
    }

    /** Describes what the handshake is still waiting for, for the timeout's message. */
    String awaited() {
        if (tls != null && !tls.isEstablished()) {
            return peer() + " did not finish the TLS handshake";
        }
        return peer()
                + (frameStart == 0
                        ? " did not prove the secret"
                        : filled == 0 ? " sent no hello" : " did not finish its hello");
    }

    @Override
    protected final void release() {
        if (in != null) {
            in.release();
            in = null;
        }
        if (out != null) {
            out.release();
            out = null;
        }
    }

    /** Arranges for {@link #failed} to be called, however the handshake is closed. Call it right after adoption. */
    final void reportWhenClosed() {
        whenClosed(() -> {
            if (!handedOver && !wasProbe()) {
                resources.counters().add(Counter.HANDSHAKE_ERRORS, 1);
                note("handshake-failed", failure == null ? "" : String.valueOf(failure.getMessage()));
                failed(
                        failure != null
                                ? failure
                                : new HawserException.Closed(
                                        "the handshake with " + peer() + " was closed by this end", null));
            }
        });
    }

    @Override
    protected final String detail() {
        return peer();
    }

    @Override
    protected final void crashed(Throwable error) {
        loop().errors().report("internal error, which ends its handshake", error);
        fail(Failures.internal("the handshake with " + peer(), error));
    }

    /** Returns whether a client has connected and left without a word, as a health probe does. */
    private boolean wasProbe() {
        return socket != null
                && frameStart > 0
                && filled == 0
                && (tls == null || !tls.hasHeard())
                && isServer()
                && failure instanceof HawserException.Lost
                && failure.getCause() == null;
    }

    private boolean handOverIfNoMagic(PlainPeerPolicy.Evidence evidence) {
        return frameStart > 0 && filled < ControlCodec.MAGIC_LENGTH && handOverAsPlain(evidence);
    }

    private void onDeadline() {
        fail(new HawserException.Timeout(
                awaited() + " within the handshake-timeout of "
                        + Units.time(options.get(Option.HANDSHAKE_TIMEOUT).toNanos()),
                null));
    }

    private void onReady() {
        try {
            loop().socketsBusy();
            if (afterWrite != null) {
                write();
            }
            while (isOpen() && afterWrite == null && read()) {
                // Each read asks only for the rest of the header, or of the frame.
            }
        } catch (FabricException e) {
            onSocketFailure(e);
        } catch (SSLException e) {
            onTlsFailure(e);
        } catch (Violation e) {
            String how = String.valueOf(e.getMessage());
            refuse(
                    Control.Cause.PROTOCOL,
                    how,
                    new HawserException.Protocol(peer() + " broke the protocol: " + how, null));
        }
    }

    private void onSocketFailure(FabricException error) {
        if (!handOverIfNoMagic(PlainPeerPolicy.Evidence.HANG_UP)) {
            String failed = "the handshake with " + peer() + " failed";
            fail(
                    Errno.isShortage(error.errno())
                            ? Failures.opening(failed, error)
                            : new HawserException.Lost(failed + ": " + error.getMessage(), null));
        }
    }

    private void onTlsFailure(Exception error) {
        String why = error instanceof IOException && !(error instanceof SSLException)
                ? String.valueOf(error.getMessage())
                : TlsErrors.explain(error, isServer() ? "the client's" : "the server's");
        fail(new HawserException.Refused("the TLS handshake with " + peer() + " failed: " + why, error));
    }

    private void write() throws FabricException {
        HandleOwner<StreamSocket> to = Objects.requireNonNull(socket);
        MemorySegment memory = Objects.requireNonNull(out).memory();
        written += tls != null ? tls.write(memory, 0, toWrite) : to.handle().write(memory, written, toWrite - written);
        if (!isOpen()) {
            return;
        }
        to.interest(written < toWrite ? Poller.WRITABLE : Poller.READABLE);
        if (written == toWrite) {
            Runnable next = Objects.requireNonNull(afterWrite);
            afterWrite = null;
            next.run();
        }
    }

    private boolean read() throws FabricException, Violation, SSLException {
        MemorySegment memory = Objects.requireNonNull(in).memory();
        int wanted = bytesNeeded(memory) - filled;
        int count = tls != null
                ? tls.read(memory, filled, wanted)
                : Objects.requireNonNull(socket).handle().read(memory, filled, wanted);
        if (count < 0 && !handOverIfNoMagic(PlainPeerPolicy.Evidence.HANG_UP)) {
            fail(new HawserException.Lost(peer() + " closed its socket during the handshake", null));
        }
        if (count <= 0 || !isOpen()) {
            return false;
        }
        filled += count;
        if (frameStart > 0
                && !ControlCodec.startsWithMagic(memory, filled)
                && handOverAsPlain(PlainPeerPolicy.Evidence.OTHER_BYTES)) {
            return false;
        }
        if (frameStart > 0) {
            ControlCodec.checkMagic(memory, filled);
        }
        if (filled == bytesNeeded(memory)) {
            Control control = ControlCodec.decode(memory, frameStart, filled - frameStart);
            byte[] frame = memory.asSlice(frameStart, filled - frameStart).toArray(ValueLayout.JAVA_BYTE);
            frameStart = 0;
            filled = 0;
            onControl(control, frame);
        }
        return true;
    }

    private int bytesNeeded(MemorySegment memory) throws Violation {
        return frameStart
                + (filled < frameStart + Frames.HEADER
                        ? Frames.HEADER
                        : Frames.length(Frames.word(memory, frameStart, 0), ControlCodec.MAX_LENGTH));
    }

    @Override
    public final void evict(String why) {
        fail(new HawserException.Closed("the handshake with " + peer() + " " + why, null));
    }

    private final class TlsEvents implements TlsSocket.Events {
        @Override
        public void onReady() {
            Handshake.this.onReady();
        }

        @Override
        public void onEstablished() throws FabricException {
            onReadyForHello();
        }

        @Override
        public void onOtherProtocol(boolean isHawser) {
            String why = isServer()
                    ? "the server requires TLS, and the client does not use it"
                    : "the client requires TLS, and the server does not use it";
            HawserException error =
                    new HawserException.Refused("the handshake with " + peer() + " failed: " + why, null);
            if (isServer() && isHawser) {
                // The only thing that is ever said outside TLS.
                Objects.requireNonNull(tls).close();
                tls = null;
                refuse(Control.Cause.REFUSED, why, error);
            } else {
                fail(error);
            }
        }

        @Override
        public void onFailure(Throwable error) {
            switch (error) {
                case FabricException failure -> onSocketFailure(failure);
                case Exception failure -> onTlsFailure(failure);
                default -> crashed(error);
            }
        }
    }
}
