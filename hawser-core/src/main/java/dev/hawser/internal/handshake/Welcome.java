package dev.hawser.internal.handshake;

import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.internal.connection.Farewells;
import dev.hawser.internal.connection.Link;
import dev.hawser.internal.connection.Terms;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.StreamSocket;
import dev.hawser.internal.owner.Held;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.text.Addresses;
import dev.hawser.internal.wire.Control;
import dev.hawser.internal.wire.ControlCodec;
import dev.hawser.internal.wire.Violation;
import java.net.InetSocketAddress;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The server's side: waits for a hello, has the client prove any secret, and only then decides on it. */
final class Welcome extends Greeting {
    private final Port port;
    private final Host host;
    private final String peer;
    private @Nullable Tenant tenant;
    private @Nullable Terms terms;
    private @Nullable Proofs proofs;

    Welcome(Port port, Host host, Options options, InetSocketAddress remote) {
        super(host.firstSite(), "handshake", options);
        this.port = port;
        this.host = host;
        this.peer = Addresses.format(remote);
    }

    /** Takes over a socket from the port. */
    void start(Held<StreamSocket> socket) {
        reportWhenClosed();
        begin();
        socket.moveTo(this);
        Optional.ofNullable(port.tenant("")).flatMap(Tenant::strangers).ifPresent(this::tolerate);
        try {
            converse(socket);
        } catch (FabricException e) {
            fail(Failures.opening("could not take the connection from " + peer, e));
        }
    }

    @Override
    String peer() {
        return peer;
    }

    @Override
    void onControl(Control control, byte[] frame) throws Violation, FabricException {
        switch (control) {
            case Control.Hello hello when terms == null -> onHello(hello, frame);
            case Control.Proof proof
            when proofs != null -> {
                if (proofs.isValid(proof, true)) {
                    decide(proofs.of(false));
                } else {
                    turnAway("the two ends have different secrets");
                }
            }
            case Control.Close close when terms != null -> fail(Farewells.failure(peer, close));
            default ->
                throw new Violation(terms == null ? "it did not begin with a hello" : "it sent no proof of the secret");
        }
    }

    @Override
    void failed(HawserException error) {
        port.report(error, tenant != null);
    }

    private void onHello(Control.Hello hello, byte[] frame) throws FabricException {
        Tenant asked = port.tenant(hello.link());
        if (asked == null) {
            turnAway(
                    hello.link().isEmpty()
                            ? "this port serves only named links"
                            : "it has no link named '" + hello.link() + "'");
            return;
        }
        Identity identity = asked.identity();
        Control.Hello own = Hellos.of(site, identity);
        terms = terms(false, identity, own, hello);
        Optional<String> mismatch = Proofs.mismatch(hello, own);
        if (mismatch.isPresent()) {
            turnAway(mismatch.get());
        } else if (own.hasSecret()) {
            proofs = new Proofs(identity.options().get(Option.SECRET), frame, ControlCodec.encode(own));
            send(own, () -> {});
        } else {
            decide(own);
        }
    }

    /** {@code verdict} is the frame that tells the client that it is in. */
    private void decide(Control verdict) throws FabricException {
        Terms agreed = Objects.requireNonNull(terms);
        if (agreed.peer().resumeAttempt() != 0) {
            resume(agreed, verdict);
            return;
        }
        Tenant asked = port.tenant(agreed.peer().link());
        Optional<String> ruledOut = agreed.rdmaRuledOut();
        if (asked == null || asked.identity().incarnation() != agreed.own().incarnation()) {
            turnAway("the link was deleted during the handshake");
        } else if (agreed.rdmaRequired() && ruledOut.isPresent()) {
            refuse(Control.Cause.RDMA_UNAVAILABLE, ruledOut.get(), Farewells.noRdma(peer, ruledOut.get()));
        } else {
            tenant = asked;
            Optional<String> refusal = asked.refusal(agreed);
            if (refusal.isPresent()) {
                turnAway(refusal.get());
            } else {
                send(verdict, () -> handOver(agreed, greeted -> asked.admit(greeted, port.upgrading())));
            }
        }
    }

    private void resume(Terms agreed, Control verdict) throws FabricException {
        Link link = host.resumable().get(agreed.peer().resumes());
        if (link == null || !link.terms().isResumedBy(agreed)) {
            turnAway("it has no such connection to resume");
        } else {
            send(verdict, () -> handOver(agreed, greeted -> link.resume(greeted.socket(), agreed)));
        }
    }

    private void turnAway(String why) {
        refuse(Control.Cause.REFUSED, why, new HawserException.Refused(peer + " was refused: " + why, null));
    }
}
