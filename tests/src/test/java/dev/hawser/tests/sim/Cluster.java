package dev.hawser.tests.sim;

import dev.hawser.Connection;
import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.Secret;
import dev.hawser.Transport;
import dev.hawser.testkit.sim.Host;
import dev.hawser.testkit.sim.SimFabric;
import dev.hawser.testkit.sim.Simulation;
import dev.hawser.testkit.sim.os.World;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/** One run: a simulation, its model and its members. {@link #finish} makes the checks that end every run. */
final class Cluster implements AutoCloseable {
    static final Secret SECRET = Secret.of("the secret of every member".getBytes(StandardCharsets.US_ASCII));

    /** Longer than any script, with every timeout on top. */
    private static final Duration LONG = Duration.ofMinutes(20);

    private static final Duration TRIM = Duration.ofSeconds(40);

    /** A peer timeout, a handshake timeout and the longest back-off, after the longest fault that a sweep leaves. */
    private static final Duration RECONNECT = Duration.ofSeconds(65);

    private static final Duration GLANCE = Duration.ofMillis(500);

    final Simulation sim;
    final World world;
    final Model model;
    private final List<Member> members = new ArrayList<>();
    private final List<Bond> bonds = new ArrayList<>();

    Cluster(long seed) {
        sim = new Simulation(seed);
        world = sim.world();
        model = new Model(world);
    }

    /** Parses pairs such as {@code "transport=rdma"}. */
    static Options options(String... settings) {
        Options.Builder builder = Options.builder();
        for (String setting : settings) {
            builder.set(setting.substring(0, setting.indexOf('=')), setting.substring(setting.indexOf('=') + 1));
        }
        return builder.build();
    }

    /** Returns the value of {@code rdma-address} that uses both of a host's rails. */
    static String railsOf(Host host) {
        return host.address(0).getHostAddress() + "," + host.address(1).getHostAddress();
    }

    Member start(Host host, String... settings) {
        return start(host, host.newProcess(), options(settings));
    }

    Member start(Host host, SimFabric fabric, Options options) {
        try {
            members.add(new Member(host, fabric, model, options));
        } catch (HawserException e) {
            throw new UncheckedIOException(e);
        }
        return members.getLast();
    }

    /** Puts a host on the first member's machine, as a container that has its folders, and lets its node share memory. */
    void colocate(Host host, Options.Builder options) {
        if (!members.isEmpty()) {
            host.machine().shareFoldersWith(members.getFirst().host.machine());
        }
        options.set(Option.SHM_FOLDER, "/run/hawser").set(Option.SHM_OTHER_USERS, true);
    }

    /** Starts a member that listens, and runs one script on every connection. */
    Member serve(Host host, Script script, String... settings) {
        Member server = start(host, settings);
        server.listen(() -> script);
        return server;
    }

    /** Starts a new process for a member that was killed or closed. */
    Member restart(Member gone) {
        return start(gone.host, gone.host.newProcess(), gone.options);
    }

    /** Describes a named link on one port of both hosts, over all the rails that they share. Neither end starts yet. */
    Bond bond(String name, Member first, Member second, int port, Supplier<Script> scripts) {
        bonds.add(new Bond(this, name, first, second, port, scripts));
        return bonds.getLast();
    }

    /** Leaves a named link to the test, which deletes it. */
    void forget(Bond bond) {
        bonds.remove(bond);
    }

    List<Bond> bonds() {
        return List.copyOf(bonds);
    }

    List<Member> members() {
        return List.copyOf(members);
    }

    void await(String what, BooleanSupplier condition) {
        sim.await(what, LONG, condition);
    }

    /** Waits until both ends are established, and returns the dialer's. */
    End established(Attempt attempt) {
        await("connect ends", attempt::isOver);
        if (attempt.error() != null) {
            throw sim.failure("could not connect: " + attempt.error());
        }
        sim.await(
                "the other end is accepted",
                Duration.ofSeconds(5),
                () -> attempt.end().peer() != null);
        return attempt.end();
    }

    End connect(Member client, Member server, Script script) {
        return established(client.dial(server, script));
    }

    /** Returns why a connect that has to fail did. */
    HawserException refusal(Member client, Member server) {
        model.broken();
        Attempt attempt = client.dial(server, Script.BRIEF);
        await("connect ends", attempt::isOver);
        if (attempt.error() == null) {
            throw sim.failure("connected over " + attempt.end().connection.transport());
        }
        model.calm();
        return attempt.error();
    }

    /** Runs a connection until both scripts have ended, and returns the dialer's end. */
    End exchange(Member client, Member server, Script script) {
        End end = connect(client, server, script);
        awaitEnd(end);
        return end;
    }

    void awaitEnd(End end) {
        await("both ends end", () -> end.isOver() && end.peer().isOver());
    }

    /** Fails the run unless both ends sent all their data, and some, over that transport alone. */
    void assertCarried(End end, boolean rdma) {
        assertCarried(end, rdma ? Transport.Kind.RDMA : Transport.Kind.TCP);
    }

    void assertCarried(End end, Transport.Kind kind) {
        for (End side : List.of(end, end.peer())) {
            Connection connection = side.connection;
            for (Transport.Kind each : Transport.Kind.values()) {
                long sent = connection.count(Counter.valueOf(each.name() + "_BYTES_SENT"));
                if (connection.transport().kind() != kind || (sent > 0) != (each == kind)) {
                    throw sim.failure(side + " was to use " + kind + ", but sent " + sent + " bytes over " + each
                            + " and reports " + connection.transport());
                }
            }
        }
    }

    /** Lets every script finish, judges every connection, and waits until all members are back at baseline. */
    void settle() {
        if (!bonds.isEmpty()) {
            bonds.forEach(Bond::rest);
            awaitOnceQuiet(
                    "a named link has not exactly one connection",
                    RECONNECT,
                    () -> bonds.stream().allMatch(Bond::isUp)
                            && members.stream().allMatch(Member::holdsOnlyItsConnections));
            members.forEach(Member::deleteLinks);

            bonds.clear();
        }
        awaitOnceQuiet("not back at baseline", TRIM, () -> members.stream().allMatch(Member::isAtBaseline));
        model.links().forEach(Link::verify);
        members.forEach(Member::verifyBooks);
        model.calm();
        sim.runFor(Duration.ZERO);
    }

    private void awaitOnceQuiet(String fault, Duration limit, BooleanSupplier condition) {
        long giveUpNs = world.nowNs() + LONG.toNanos();
        long dueNs = Long.MAX_VALUE;
        while (true) {
            bonds.forEach(Bond::revive);
            for (Member member : members) {
                if (member.process().isRunning()) {
                    member.ends().forEach(End::resume);
                }
            }
            sim.runFor(GLANCE);
            boolean quiet = members.stream().allMatch(Member::isQuiet);
            if (quiet && condition.getAsBoolean()) {
                return;
            }
            dueNs = quiet && !world.hasBlockedThreads()
                    ? Math.min(dueNs, world.nowNs() + limit.toNanos())
                    : Long.MAX_VALUE;
            if (world.nowNs() > Math.min(giveUpNs, dueNs)) {
                throw sim.failure(quiet ? fault + ": " + held() : "hangs: " + unfinished());
            }
        }
    }

    /** Checks, once settled, that the port binds again and that a new connection works between the first two hosts. */
    void proveRecovery(Transport.Kind best) {
        Member client = revived(members.get(0));
        Member server = revived(members.get(1));
        server.closeListener();
        await("the listener closes", server::listenerIsClosed);
        model.calm();
        server.listen(() -> Script.BRIEF);
        End end = exchange(client, server, Script.BRIEF);
        if (best != Transport.Kind.TCP) {
            assertCarried(end, best);
        }
    }

    /** Returns the member if it lives, and otherwise its successor, which it starts if need be. */
    Member revived(Member member) {
        return member.isAlive()
                ? member
                : members.stream()
                        .filter(other -> other.host == member.host && other.isAlive())
                        .findFirst()
                        .orElseGet(() -> restart(member));
    }

    private List<?> held() {
        return members.stream()
                .filter(member -> !member.isAtBaseline())
                .map(member -> member.process().handles())
                .toList();
    }

    private List<End> unfinished() {
        return members.stream()
                .flatMap(member -> member.ends().stream())
                .filter(end -> !end.isOver())
                .toList();
    }

    /** Settles, closes every node, and checks that nothing at all is left. */
    void finish() {
        settle();
        shutDown();
    }

    /** Closes every node, whatever it is doing, and checks that nothing at all is left. */
    void shutDown() {
        bonds.clear();
        members.stream().filter(Member::isAlive).forEach(Member::close);
        settle();
    }

    @Override
    public void close() {
        sim.close();
    }
}
