package dev.hawser.tests.sim;

import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.Peer;
import dev.hawser.internal.text.Addresses;
import dev.hawser.testkit.sim.os.SimProcess;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

/** The application at one side of a named link. It checks every event, and what deleting the link leaves behind. */
final class Partner {
    private static final Duration PROMPT = Duration.ofSeconds(2);
    private static final Duration LONGEST_BACKOFF = Duration.ofSeconds(5);

    final Member member;
    private final Bond bond;
    private final Model model;
    private final int serial;
    private final List<InetSocketAddress> locals;
    private final List<Peer.Event> events = new ArrayList<>();
    private final Peer peer;
    private End end;
    private int lastMet;
    private boolean deleting;
    private boolean deleted;
    private boolean hasDataToDrain;

    Partner(Bond bond, Member member, int serial, List<InetSocketAddress> locals, List<InetSocketAddress> remotes) {
        this.bond = bond;
        this.member = member;
        this.model = member.model;
        this.serial = serial;
        this.locals = locals;
        List<Peer.Route> routes = IntStream.range(0, locals.size())
                .mapToObj(
                        rail -> new Peer.Route(Addresses.format(locals.get(rail)), Addresses.format(remotes.get(rail))))
                .toList();
        // The other side can read this limit, and so knows whom it has met without asking the engine.
        Options tagged = Options.builder()
                .set(Option.MAX_MESSAGE_SIZE, Payloads.MAX_SIZE + serial)
                .build();
        model.world.log(this, "starts");
        try {
            peer = member.node()
                    .peer(bond.name, routes, tagged, event -> model.callback(this, () -> on(event), () -> {}));
        } catch (HawserException e) {
            throw new UncheckedIOException(e);
        }
        member.add(this);
    }

    /** Returns its end of the connection, or null while the link is down. */
    End end() {
        return end;
    }

    <T extends Peer.Event> List<T> events(Class<T> kind) {
        return events.stream().filter(kind::isInstance).map(kind::cast).toList();
    }

    boolean isBeingDeleted() {
        return deleting && !deleted;
    }

    boolean isGone() {
        return deleted || !member.isAlive();
    }

    /** Deletes the link. Only messages that are still to be confirmed may make that take long. */
    void delete() {
        if (deleting || !member.isAlive()) {
            return;
        }
        model.world.log(this, "is deleted");
        deleting = true;
        bond.deleted();
        if (end != null) {
            end.closedByNode();
        }
        SimProcess process = member.process();
        long startNs = process.runningTimeNs();
        CompletableFuture<Void> closed = peer.closeAsync();
        model.deadline(process, "deleting a link", member.options.get(Option.CLOSE_TIMEOUT), closed);
        model.onOutcome(this, closed, (_, error) -> {
            deleted = true;
            bond.deleted();
            Duration took = Duration.ofNanos(process.runningTimeNs() - startNs);
            require(error == null, "deleting it failed: " + error);
            require(hasDataToDrain || took.compareTo(PROMPT) <= 0, "deleting it took " + took);
            require(end == null, "it was deleted without a Down");
            locals.forEach(this::checkReleased);
        });
    }

    private void checkReleased(InetSocketAddress local) {
        boolean shared = member.partners().stream().anyMatch(other -> !other.deleted && other.locals.contains(local));
        require(shared || !bond.cluster.sim.tcp().isHeldBy(member.process(), local), "its port stays taken: " + local);
    }

    private void on(Peer.Event event) {
        model.world.log(this, "is told", event);
        require(!deleted, "an event came after the link was deleted");
        events.add(event);
        switch (event) {
            case Peer.Up up -> onUp(up);
            case Peer.Down down -> {
                require(end != null && end.connection == down.connection(), "a Down came without its Up");
                require(!down.cause().getMessage().isBlank(), "a Down has no cause");
                require(down.connection().closed().isDone(), "a Down came before its connection had ended");
                hasDataToDrain = deleting && (end.script.messages() > 0 || end.received() > 0);
                end = null;
            }
            case Peer.Retrying retrying -> {
                Duration delay = retrying.delay();
                require(delay.isPositive() && delay.compareTo(LONGEST_BACKOFF) <= 0, "it waits for " + delay);
            }
            default -> require(false, "an unknown event came: " + event);
        }
    }

    private void onUp(Peer.Up up) {
        Connection connection = up.connection();
        int met = connection.maxMessageSize() - Payloads.MAX_SIZE;
        require(end == null, "a second Up came before the Down");
        require(
                up.restarted() == (lastMet != 0 && lastMet != met),
                "it met " + lastMet + " and then " + met + ": " + up);
        lastMet = met;
        boolean dialer = !locals.contains(connection.localAddress());
        long begunNs = model.world.nowNs()
                - member.options.get(Option.HANDSHAKE_TIMEOUT).toNanos();
        Link link =
                model.link(dialer ? connection.localAddress() : connection.remoteAddress(), bond, Math.max(0, begunNs));
        end = member.adopt(connection, dialer, link.rests ? Script.IDLE : bond.nextScript(), deleting);
    }

    private void require(boolean holds, String otherwise) {
        if (!holds) {
            model.world.violation(this, otherwise);
        }
    }

    @Override
    public String toString() {
        return member + "/" + bond.name + "#" + serial;
    }
}
