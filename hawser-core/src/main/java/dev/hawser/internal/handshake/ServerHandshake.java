package dev.hawser.internal.handshake;

import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.internal.connection.CloseReasons;
import dev.hawser.internal.connection.ConnectionState;
import dev.hawser.internal.connection.Negotiated;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.StreamSocket;
import dev.hawser.internal.owner.HandleOwner;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.text.Addresses;
import dev.hawser.internal.tls.CertificateNames;
import dev.hawser.internal.tls.TlsSettings;
import dev.hawser.internal.wire.Control;
import dev.hawser.internal.wire.ControlCodec;
import dev.hawser.internal.wire.Violation;
import java.net.InetSocketAddress;
import java.util.Objects;
import java.util.Optional;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/**
 * The server's side of the handshake: waits for a hello, has the client prove the secret if there is one, and only then
 * admits or refuses the client.
 */
final class ServerHandshake extends Handshake {
    private final ListeningPort port;
    private final NodeServices node;
    private final String peer;
    private @Nullable PortHandler handler;
    private @Nullable Negotiated negotiated;
    private @Nullable Proofs proofs;
    private @Nullable ConnectionState resumed;

    ServerHandshake(ListeningPort port, NodeServices node, Options options, InetSocketAddress remote) {
        super(node.firstLoop(), "handshake", options);
        this.port = port;
        this.node = node;
        this.peer = Addresses.format(remote);
    }

    /** Takes over a socket from the port. */
    void start(HandleOwner<StreamSocket> socket) {
        reportWhenClosed();
        begin();
        socket.moveTo(this);
        Optional.ofNullable(port.tenant(""))
                .flatMap(PortHandler::plainPeerPolicy)
                .ifPresent(this::allowPlainPeers);
        try {
            startReading(socket, null, false);
        } catch (FabricException e) {
            fail(Failures.opening("could not take the connection from " + peer, e));
        }
    }

    @Override
    String peer() {
        return peer;
    }

    @Override
    boolean isServer() {
        return true;
    }

    @Override
    void onReadyForHello() {}

    @Override
    void onControl(Control control, byte[] frame) throws Violation, FabricException, SSLException {
        switch (control) {
            case Control.Hello hello when negotiated == null -> onHello(hello, frame);
            case Control.Proof _
            when proofs != null -> {
                if (proofs.isValid(frame, true)) {
                    decide(proofs.of(false));
                } else {
                    reject(
                            resumed != null
                                    ? "it has no such connection to resume"
                                    : "the two ends have different secrets");
                }
            }
            case Control.Close close when negotiated != null -> fail(CloseReasons.failure(peer, close));
            default ->
                throw new Violation(
                        negotiated == null ? "it did not begin with a hello" : "it sent no proof of the secret");
        }
    }

    @Override
    void failed(HawserException error) {
        port.report(error, handler != null);
    }

    private void onHello(Control.Hello hello, byte[] frame) throws FabricException, SSLException {
        PortHandler requested = port.tenant(hello.link());
        if (requested == null) {
            reject(
                    hello.link().isEmpty()
                            ? "this port serves only named links"
                            : "it has no link named '" + hello.link() + "'");
            return;
        }
        Identity identity = requested.identity();
        Control.Hello own = Hellos.of(resources, identity);
        resumed = hello.resumeAttempt() == 0 ? null : node.resumable().get(hello.resumes());
        Optional<String> mismatch = Proofs.mismatch(hello, own).or(() -> tlsMismatch(identity.options()));
        if (mismatch.isPresent()) {
            reject(mismatch.get());
            return;
        } else if (hello.resumeAttempt() != 0 && resumed == null) {
            reject("it has no such connection to resume");
            return;
        }
        Proofs agreed = new Proofs(
                identity.options(),
                new Proofs.Said(hello, frame),
                new Proofs.Said(own, ControlCodec.encode(own)),
                tls(),
                resumed == null ? null : resumed.negotiated().security());
        negotiated = terms(false, identity, own, hello, agreed.security);
        if (resumed != null && !resumed.negotiated().isResumedBy(negotiated)) {
            reject("it has no such connection to resume");
        } else if (agreed.areNeeded()) {
            proofs = agreed;
            send(own, () -> {});
        } else {
            decide(own);
        }
    }

    /** TLS was set up with the port's options, before the client said which of the port's links it wants. */
    private Optional<String> tlsMismatch(Options wanted) {
        if (!TlsSettings.of(wanted).equals(TlsSettings.of(options))) {
            return Optional.of(
                    "the links on its port differ in their TLS options; give them the same, or ports of their own");
        }
        TlsExchange tls = tls();
        return tls == null
                ? Optional.empty()
                : CertificateNames.mismatch(tls.peerCertificates(), wanted.get(Option.TLS_PEER_NAME));
    }

    /** Admits or refuses the client. {@code acceptance} is the frame to send if the client is admitted. */
    private void decide(Control acceptance) throws FabricException {
        Negotiated agreed = Objects.requireNonNull(negotiated);
        if (agreed.peer().resumeAttempt() != 0) {
            resume(agreed, acceptance);
            return;
        }
        PortHandler requested = port.tenant(agreed.peer().link());
        Optional<String> ruledOut = agreed.rdmaRuledOut();
        if (requested == null
                || requested.identity().incarnation() != agreed.own().incarnation()) {
            reject("the link was deleted during the handshake");
        } else if (agreed.rdmaRequired() && ruledOut.isPresent()) {
            refuse(Control.Cause.RDMA_UNAVAILABLE, ruledOut.get(), CloseReasons.noRdma(peer, ruledOut.get()));
        } else if (agreed.shmRequired() && agreed.shmRuledOut().isPresent()) {
            reject(CloseReasons.noShm(agreed.shmRuledOut().get()));
        } else {
            handler = requested;
            Optional<String> refusal = requested.refusal(agreed);
            if (refusal.isPresent()) {
                reject(refusal.get());
            } else {
                send(acceptance, () -> handOver(agreed, handshake -> requested.admit(handshake, port.upgrading())));
            }
        }
    }

    private void resume(Negotiated agreed, Control acceptance) throws FabricException {
        ConnectionState connection = Objects.requireNonNull(resumed);
        send(acceptance, () -> handOver(agreed, handshake -> connection.resume(handshake.socket(), agreed)));
    }

    private void reject(String why) {
        refuse(Control.Cause.REFUSED, why, new HawserException.Refused(peer + " was refused: " + why, null));
    }
}
