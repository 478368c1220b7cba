package dev.hawser.internal.handshake;

import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.internal.connection.CloseReasons;
import dev.hawser.internal.connection.LoopResources;
import dev.hawser.internal.connection.Security;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Poller;
import dev.hawser.internal.fabric.StreamSocket;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.owner.HandleOwner;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.text.Addresses;
import dev.hawser.internal.tls.CertificateNames;
import dev.hawser.internal.wire.Control;
import dev.hawser.internal.wire.ControlCodec;
import dev.hawser.internal.wire.Violation;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Queue;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/**
 * The client's side of the handshake: resolves the host name, tries each address in turn, and sends the first hello. If
 * there is a secret, the client proves it before the server does.
 */
public final class ClientHandshake extends Handshake {
    /** Receives the outcome: at most one call, on the handshake's loop. */
    public interface Caller {
        /** The server has admitted this client. The socket is closed on return, unless it has a new owner by then. */
        void succeeded(HandshakeResult handshake);

        void failed(HawserException error);

        /** Reports the addresses that will be tried, before the outcome. */
        default void resolved(List<InetAddress> addresses) {}
    }

    private final InetSocketAddress target;
    private final @Nullable InetAddress from;
    private final Identity identity;
    private final Control.Hello hello;
    private final Caller caller;
    private final Queue<InetAddress> untried = new ArrayDeque<>();
    private final Timer addressTimeout = timer(this::onAddressTimeout);
    private @Nullable HandleOwner<StreamSocket> connecting;
    private Control.@Nullable Hello serverHello;
    private @Nullable Proofs proofs;
    private @Nullable Security resumed;
    private int fromPort;
    private boolean resolved;
    private boolean connected;

    public ClientHandshake(
            LoopResources resources,
            InetSocketAddress target,
            @Nullable InetAddress from,
            Identity identity,
            Caller caller) {
        this(resources, target, from, identity, Hellos.of(resources, identity), caller);
    }

    ClientHandshake(
            LoopResources resources,
            InetSocketAddress target,
            @Nullable InetAddress from,
            Identity identity,
            Control.Hello hello,
            Caller caller) {
        super(resources, "dial", identity.options());
        this.identity = identity;
        this.target = target;
        this.from = from;
        this.hello = hello;
        this.caller = caller;
    }

    /** Makes this the handshake of a replacement socket, which the connection's key authenticates. Call it before {@link #start}. */
    void resume(Security security) {
        resumed = security;
    }

    /** Sets the local port to dial from. Call it before {@link #start}. */
    public void setFromPort(int port) {
        fromPort = port;
    }

    /**
     * Hands a server that does not speak Hawser to {@code policy}, in which case the {@link Caller} is not called. Call
     * it before {@link #start}.
     */
    public void setPlainPeerPolicy(PlainPeerPolicy policy) {
        allowPlainPeers(policy);
    }

    /** Starts under an owner, from any thread. Returns false, and does nothing, if that owner is closing. */
    public boolean start(Owner parent) {
        if (!parent.tryAdopt(this)) {
            return false;
        }
        reportWhenClosed();
        runOnLoop(this::resolve);
        return true;
    }

    /** Returns whether the server may have seen the hello. */
    public boolean mayHaveSentHello() {
        return connected && isOpen();
    }

    @Override
    String peer() {
        return Addresses.format(target);
    }

    @Override
    boolean isServer() {
        return false;
    }

    @Override
    void onReadyForHello() throws FabricException {
        TlsExchange tls = tls();
        Optional<String> wrongName = tls == null
                ? Optional.empty()
                : CertificateNames.mismatch(tls.peerCertificates(), options.get(Option.TLS_PEER_NAME));
        if (wrongName.isPresent()) {
            fail(new HawserException.Refused(peer() + " was not trusted: " + wrongName.get(), null));
        } else {
            send(hello, () -> {});
        }
    }

    @Override
    String awaited() {
        if (connected) {
            return super.awaited();
        }
        return resolved
                ? peer() + " did not take the TCP connection"
                : "the name " + target.getHostString() + " was not resolved";
    }

    @Override
    void onControl(Control control, byte[] frame) throws Violation, FabricException, SSLException {
        switch (control) {
            case Control.Hello first when serverHello == null -> onHello(first, frame);
            case Control.Proof _
            when proofs != null -> {
                if (proofs.isValid(frame, false)) {
                    finish();
                } else {
                    reject("the server's proof of the secret is wrong");
                }
            }
            case Control.Close close -> fail(CloseReasons.failure(peer(), close));
            default ->
                throw new Violation(
                        serverHello == null ? "it did not begin with a hello" : "it sent no proof of the secret");
        }
    }

    @Override
    void failed(HawserException error) {
        caller.failed(error);
    }

    private void onHello(Control.Hello first, byte[] frame) throws Violation, FabricException, SSLException {
        // An echo server returns this end's own magic and hello, but does not speak Hawser.
        if (first.nonce().equals(hello.nonce()) && handOverAsPlain(PlainPeerPolicy.Evidence.OTHER_BYTES)) {
            return;
        }
        serverHello = first;
        Optional<String> mismatch = Proofs.mismatch(hello, first);
        if (!first.link().equals(hello.link())) {
            throw new Violation("it answered for another link than was asked for");
        } else if (mismatch.isPresent()) {
            reject(mismatch.get());
            return;
        }
        proofs = new Proofs(
                options,
                new Proofs.Said(hello, ControlCodec.encode(hello)),
                new Proofs.Said(first, frame),
                tls(),
                resumed);
        if (proofs.areNeeded()) {
            send(proofs.of(true), () -> {});
        } else {
            finish();
        }
    }

    private void reject(String why) {
        refuse(Control.Cause.REFUSED, why, new HawserException.Refused(peer() + " was not trusted: " + why, null));
    }

    private void finish() throws FabricException {
        handOver(
                terms(
                        true,
                        identity,
                        hello,
                        Objects.requireNonNull(serverHello),
                        Objects.requireNonNull(proofs).security),
                caller::succeeded);
    }

    private void runOnLoop(Runnable step) {
        loop().execute(() -> {
            if (isOpen()) {
                guarded(step);
            }
        });
    }

    private void resolve() {
        begin();
        if (!target.isUnresolved()) {
            onResolved(List.of(target.getAddress()));
            return;
        }
        try {
            loop().fabric().offloadAlone(() -> {
                try {
                    List<InetAddress> addresses = loop().fabric().resolve(target.getHostString());
                    runOnLoop(() -> onResolved(addresses));
                } catch (FabricException e) {
                    runOnLoop(() -> unresolved(e));
                } catch (RuntimeException | Error e) {
                    runOnLoop(() -> crashed(e));
                }
            });
        } catch (FabricException e) {
            unresolved(e);
        }
    }

    private void unresolved(FabricException error) {
        fail(Failures.opening("could not resolve " + target.getHostString(), error));
    }

    private void onResolved(List<InetAddress> addresses) {
        resolved = true;
        untried.addAll(addresses);
        caller.resolved(addresses);
        tryNext();
    }

    private void tryNext() {
        InetSocketAddress address = new InetSocketAddress(untried.remove(), target.getPort());
        try {
            connecting = HandleOwner.open(
                    this,
                    "socket",
                    "to " + Addresses.format(address),
                    () -> loop().fabric()
                            .connect(address, from == null ? null : new InetSocketAddress(from, fromPort)));
            connecting.watch(Poller.WRITABLE, _ -> guarded(this::onConnected));
            loop().socketsBusy();
            if (!untried.isEmpty()) {
                addressTimeout.after((deadlineNs - loop().nowNs()) / (untried.size() + 1));
            }
        } catch (FabricException e) {
            onUnreachable(e);
        }
    }

    private void onAddressTimeout() {
        onUnreachable(new FabricException("connect", Errno.ETIMEDOUT));
    }

    private void onUnreachable(FabricException error) {
        addressTimeout.cancel();
        if (connecting != null) {
            connecting.close();
            connecting = null;
        }
        if (untried.isEmpty() || connected) {
            fail(Failures.opening("could not reach " + peer(), error));
        } else {
            tryNext();
        }
    }

    private void onConnected() {
        HandleOwner<StreamSocket> socket = Objects.requireNonNull(connecting);
        try {
            socket.handle().finishConnect();
            // Dialling a free local port can connect a socket to itself, which would then keep that port.
            if (socket.handle().localAddress().equals(socket.handle().remoteAddress())) {
                throw new FabricException("connect", Errno.ECONNREFUSED);
            }
            addressTimeout.cancel();
            connected = true;
            startReading(
                    socket,
                    target.getHostString(),
                    resumed == null && options.get(Option.TLS_PEER_NAME).isEmpty());
        } catch (FabricException e) {
            onUnreachable(e);
        }
    }
}
