package dev.hawser.internal.connection;

import dev.hawser.Option;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.path.RdmaPath;
import dev.hawser.internal.rdma.LocalPort;
import dev.hawser.internal.rdma.Setup;
import dev.hawser.internal.rdma.Unavailable;
import dev.hawser.internal.remote.Conduit;
import dev.hawser.internal.text.Units;
import dev.hawser.internal.wire.Control;
import dev.hawser.internal.wire.Endpoint;
import dev.hawser.internal.wire.Violation;
import java.net.InetAddress;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Sets up one RDMA path, and sets it up again whenever it dies.
 *
 * <pre>{@code
 *   client                          server
 *   OFFER   ------ control ------>
 *           <----- control -------  ANSWER
 *           ...... RDMA-CM .....>          if the set-up needs it
 *   PROBE   ===== queue pair ====>
 *           <==== queue pair =====  PROBE
 *   PATH_UP ------ control ------>
 *           <----- control -------  PATH_UP
 * }</pre>
 *
 * Either end may give up at any step with PATH_DOWN. Only the client starts an attempt.
 */
final class Rail {
    private enum Step {
        IDLE,
        OFFERED,
        CONNECTING,
        PROBING,
        AGREEING,
        UP
    }

    /** The rate at which a client can make a server create queue pairs. */
    private static final long OFFER_INTERVAL_NS = 50_000_000;

    private final Link link;
    private final Routing routing;
    private final int index;
    private final Backoff backoff;
    private final Site site;
    private final Terms terms;
    private final Carriers carriers;
    private final Timer timer;
    private Step step = Step.IDLE;
    private @Nullable Carrier carrier;
    private @Nullable RdmaPath path;
    private int attempt;
    private long token;
    private long peerToken;
    private long timeoutNs;
    private boolean everUp;
    private long nextOfferNs;

    Rail(Link link, Routing routing, int index, Site site, Terms terms, Carriers carriers) {
        this.routing = routing;
        this.index = index;
        this.backoff = Backoff.forPaths(site);
        this.link = link;
        this.site = site;
        this.terms = terms;
        this.carriers = carriers;
        this.timer = link.timer(this::onTimer);
    }

    /** Starts an attempt, on the client. */
    void offer() {
        if (!link.takesPaths()) {
            return;
        }
        attempt++;
        try {
            Endpoint endpoint = open();
            carriers.tell(new Control.Offer(index, attempt, token, endpoint));
        } catch (Unavailable e) {
            giveUp(e.reason(), e.lasting());
        } catch (FabricException e) {
            giveUp(String.valueOf(e.getMessage()));
        }
    }

    void onControl(Carrier via, Control.AboutPath control) throws Violation {
        boolean fresh = control.attempt() - attempt > 0;
        if (fresh && !terms.client() && control instanceof Control.Offer offer) {
            answer(offer);
        } else if (control instanceof Control.PathDown down
                && (fresh ? !terms.client() : control.attempt() == attempt && step != Step.IDLE)) {
            attempt = down.attempt();
            end(down.reason(), down.lasting());
        } else if (fresh) {
            throw new Violation(
                    "it sent " + control.getClass().getSimpleName() + " for an RDMA path that was never offered");
        } else if (control.attempt() == attempt && step != Step.IDLE) {
            advance(via, control);
        }
    }

    /** A frame on the new path means that the server has agreed: it may overtake the word that says so. */
    void onTraffic() {
        if (step == Step.AGREEING) {
            comeUp();
        }
    }

    /** Returns where remote memory's queue pairs can go, if this path is up. */
    Optional<Conduit.Berth> berth() {
        return step == Step.UP
                ? Optional.of(
                        new Conduit.Berth(index, Objects.requireNonNull(path).local(), setup()))
                : Optional.empty();
    }

    /** The device may give up on a probe before the deadline does. */
    void onPathDown(String cause) {
        giveUp(step == Step.PROBING ? "no probe crossed: " + cause + "; check that the network passes RDMA" : cause);
    }

    private void giveUp(String reason) {
        giveUp(reason, false);
    }

    private void giveUp(String reason, boolean lasting) {
        String located = "on the " + terms.role() + ", " + reason;
        Control.PathDown down = new Control.PathDown(index, attempt, lasting, located);
        // The word goes out after the path is gone, so as not to take that very path, but before any data that follows.
        Carrier dead = retire();
        carriers.tell(down);
        ended(dead, located, lasting);
    }

    private void end(String reason, boolean lasting) {
        ended(retire(), reason, lasting);
    }

    private @Nullable Carrier retire() {
        Carrier dead = carrier;
        timer.cancel();
        step = Step.IDLE;
        carrier = null;
        path = null;
        if (dead != null) {
            carriers.remove(dead);
        }
        return dead;
    }

    private void ended(@Nullable Carrier dead, String reason, boolean lasting) {
        boolean wasUp = dead != null && dead.up;
        if (wasUp) {
            backoff.lost();
            link.remote().onRailDown(index);
        }
        // A device that once worked may come back, whatever its absence looks like.
        if (terms.client() && terms.failover() && (!lasting || everUp)) {
            timer.after(backoff.nextNs());
        }
        routing.onRailDown(this, wasUp, reason);
    }

    private void answer(Control.Offer offer) {
        if (step != Step.IDLE) {
            end("the client set the path up again", false);
        }
        attempt = offer.attempt();
        long now = site.loop().nowNs();
        if (now < nextOfferNs || !link.takesPaths()) {
            giveUp("no further path is taken now");
            return;
        }
        nextOfferNs = now + OFFER_INTERVAL_NS;
        try {
            Endpoint endpoint = open();
            peerToken = offer.token();
            Objects.requireNonNull(path)
                    .answer(
                            setup(),
                            offer,
                            token,
                            cm -> carriers.tell(new Control.Answer(index, attempt, token, endpoint, cm)));
        } catch (Unavailable e) {
            giveUp(e.reason(), e.lasting());
        } catch (FabricException e) {
            giveUp(String.valueOf(e.getMessage()));
        }
    }

    private Endpoint open() throws Unavailable, FabricException {
        LocalPort port = site.devices().choose(terms.railAddress(index), terms.options());
        Carrier created = new Carrier(link, routing, this);
        RdmaPath opened = created.carry(new RdmaPath(port, terms.options(), (int) site.random(), site.pool(), created));
        carriers.add(created);
        carrier = created;
        path = opened;
        token = site.random();
        step = Step.OFFERED;
        timeoutNs = link.upgradeTimeoutNs();
        timer.after(timeoutNs);
        return opened.open();
    }

    private Setup setup() {
        Optional<InetAddress> justReached =
                Optional.of(terms.remote().getAddress()).filter(_ -> link.isUpgrading());
        return Setup.choose(
                Objects.requireNonNull(path).local(), terms.railAddress(index), terms.cmAsked(), justReached);
    }

    private void advance(Carrier via, Control.AboutPath control) throws Violation {
        Carrier own = Objects.requireNonNull(carrier);
        boolean client = terms.client();
        switch (control) {
            case Control.Answer answer when client && step == Step.OFFERED -> probe(own, answer);
            case Control.Probe probe
            when via.equals(own) && step == (client ? Step.PROBING : Step.OFFERED) -> onProbe(own, probe);
            case Control.PathUp _
            when !client && step == Step.PROBING -> {
                carriers.tell(new Control.PathUp(index, attempt));
                comeUp();
            }
            case Control.PathUp _ when client && (step == Step.AGREEING || step == Step.UP) -> onTraffic();
            default ->
                throw new Violation(
                        "it sent " + control.getClass().getSimpleName() + " out of turn, with the RDMA path " + step);
        }
    }

    private void probe(Carrier own, Control.Answer answer) {
        try {
            step = Step.CONNECTING;
            Objects.requireNonNull(path).connect(setup(), answer, () -> {
                step = Step.PROBING;
                own.send(new Control.Probe(index, attempt, answer.token()));
            });
        } catch (FabricException e) {
            giveUp(String.valueOf(e.getMessage()));
        }
    }

    private void onProbe(Carrier own, Control.Probe probe) {
        if (probe.token() != token) {
            giveUp("the probe came from a stranger");
        } else if (terms.client()) {
            carriers.tell(new Control.PathUp(index, attempt));
            step = Step.AGREEING;

        } else {
            own.send(new Control.Probe(index, attempt, peerToken));
            step = Step.PROBING;
        }
    }

    private void comeUp() {
        timer.cancel();
        step = Step.UP;
        everUp = true;
        backoff.gained();
        Carrier own = Objects.requireNonNull(carrier);
        own.up = true;
        own.heardNs = site.loop().nowNs();
        carriers.changed();
        routing.onRailUp();
    }

    private void onTimer() {
        // Until the first transport is agreed, nothing is retried, and nothing undone that the server may rely on.
        if (link.isUpgrading() && (step == Step.IDLE || step == Step.AGREEING)) {
            timer.after(terms.options().get(Option.UPGRADE_TIMEOUT).toNanos());
        } else if (step != Step.IDLE) {
            giveUp(Objects.requireNonNull(path).explainSilence(Units.time(timeoutNs)));
        } else {
            offer();
        }
    }
}
