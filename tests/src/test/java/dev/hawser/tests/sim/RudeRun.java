package dev.hawser.tests.sim;

import static dev.hawser.tests.sim.RudeNode.KIB;

import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.Transport;
import dev.hawser.testkit.sim.Host;
import dev.hawser.testkit.sim.rdma.Profile;
import dev.hawser.tests.sim.RudeSender.Form;
import dev.hawser.tests.sim.RudeSender.Load;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.random.RandomGenerator;

/**
 * A run in which the seed picks rude applications, small limits, and faults that may cost a path but no connection.
 *
 * <p>Only one node, the hub, has readers that wait for another reader: relays and nested calls. So the applications
 * never wait for each other in a circle, and a deadlock is the engine's.
 */
final class RudeRun {
    private enum Pattern {
        CALLS_BOTH_WAYS,
        CALLS_BACK,
        CALLS_ONWARD,
        RELAY,
        FAN_IN,
        FAN_OUT,
        ANYTHING
    }

    private static final List<Chaos.Fault> FAULTS = List.of(
            Chaos.Fault.BROKEN_QUEUE_PAIRS,
            Chaos.Fault.RDMA_PARTITION,
            Chaos.Fault.PORT_DOWN,
            Chaos.Fault.DEVICE_REMOVAL,
            Chaos.Fault.FAILING_RDMA_CALLS,
            Chaos.Fault.NO_MEMLOCK,
            Chaos.Fault.PAUSE);

    private static final List<Form> MESSAGES = List.of(Form.TRY_SEND, Form.TRY_ACQUIRE);
    private static final List<Form> FORMS = List.of(Form.values());
    private static final List<Form> CALLS = FORMS.stream().filter(Form::isCall).toList();

    private final Cluster cluster;
    private final RandomGenerator random;
    private final RudeWorkload workload;
    private final Set<Host> withDevice = new HashSet<>();
    private final List<RudeNode> others = new ArrayList<>();

    /** Starts the applications once all connections stand, so that they meet. */
    private final List<Runnable> applications = new ArrayList<>();

    private final int largest;
    private final boolean oneHost;
    private final boolean rdma;
    private final boolean roomy;
    private final boolean readersStall;
    private final RudeNode hub;

    RudeRun(Cluster cluster, boolean oneHost) {
        this.oneHost = oneHost;
        this.cluster = cluster;
        this.random = cluster.world.random();
        this.workload = new RudeWorkload(cluster);
        this.largest = oneIn(6) ? kibibytes(128, 512) : kibibytes(1, 64);
        this.rdma = random.nextBoolean();
        this.roomy = oneIn(5);
        this.readersStall = oneIn(4);
        if (oneIn(4)) {
            cluster.sim.tcp().bufferBytes(kibibytes(4, 64));
        }
        this.hub = start("hub");
        for (String name : List.of("a", "b", "c").subList(0, random.nextInt(1, 4))) {
            others.add(start(name));
        }
    }

    void run() {
        for (int left = oneIn(3) ? 2 : 1; left > 0; left--) {
            Pattern pattern = oneIn(6) ? Pattern.FAN_IN : pick(List.of(Pattern.values()));
            cluster.world.log("workload", "has", pattern);
            connect(pattern);
        }
        applications.forEach(Runnable::run);
        if (random.nextBoolean()) {
            Chaos chaos = new Chaos(cluster, withDevice, FAULTS);
            for (int left = random.nextInt(5); left > 0; left--) {
                int[] events = {random.nextInt(1 << random.nextInt(4, 12))};
                workload.runUntil(() -> events[0]-- == 0, Duration.ofSeconds(1));
                chaos.strike();
            }
            workload.runFor(Duration.ofNanos(chaos.anyTimeNs()));
            chaos.repair();
        }
        workload.finish();
    }

    private RudeNode start(String name) {
        Options.Builder options = Options.builder()
                .set(Option.MAX_MESSAGE_SIZE, largest)
                .set(Option.WINDOW, oneIn(3) ? 64 * KIB : kibibytes(1, 64))
                .set(Option.SEND_QUEUE, oneIn(4) ? 64 * KIB : kibibytes(1, 64))
                .set(Option.RECEIVE_DEPTH, oneIn(4) ? 16 : 4)
                .set(Option.LOOPS, oneIn(4) ? 2 : 1)
                .set(Option.CHECKED, oneIn(16));
        boolean device = rdma && !oneIn(8);
        Host host = device ? cluster.sim.host(name, oneIn(2) ? Profile.MLX5 : Profile.RXE) : cluster.sim.host(name);
        if (device) {
            withDevice.add(host);
        }
        int memoryLimit = roomy ? RudeNode.ROOMY : oneIn(2) ? 64 * KIB : kibibytes(64, 1024);
        if (oneHost) {
            cluster.colocate(host, options);
            // A smaller budget has no room for a shared slab.
            memoryLimit = roomy || oneIn(2) ? memoryLimit : kibibytes(2048, 8192);
        }
        return workload.start(host, memoryLimit, options.build());
    }

    private void connect(Pattern pattern) {
        RudeStream upstream =
                pattern == Pattern.RELAY || pattern == Pattern.CALLS_ONWARD ? connectHub(1).stream(0) : null;
        if (upstream != null) {
            applications.add(() -> readAll(upstream.peer(), oneIn(2) ? 100_000_000 : 0));
        }
        boolean crowd = pattern == Pattern.RELAY || pattern == Pattern.FAN_IN || pattern == Pattern.FAN_OUT;
        List<RudeStream> streams = new ArrayList<>();
        for (int left = crowd ? random.nextInt(2, 9) : random.nextInt(1, 3); left > 0; left--) {
            streams.addAll(connectHub(oneIn(crowd ? 2 : 4) ? random.nextInt(2, 5) : 1).streams);
        }
        int bytesEach = (crowd ? kibibytes(256, 2048) : kibibytes(64, 512)) / streams.size();
        // Memory fills up only if the readers are late together.
        long lateNs = crowd && random.nextBoolean() ? anyNsBelowPowerOfTwo(31) + 20_000_000 : 0;
        for (RudeStream near : streams) {
            applications.add(() -> begin(pattern, near, upstream, bytesEach, lateNs));
        }
    }

    /** Connects the hub and another node, either way round, and returns the hub's end. */
    private RudeEnd connectHub(int streams) {
        RudeNode other = pick(others);
        RudeEnd end = oneIn(4)
                ? workload.connect(hub, other, streams)
                : workload.connect(other, hub, streams).peer();
        boolean devices = withDevice.contains(hub.member.host) && withDevice.contains(other.member.host);
        if (end.connection.transport().kind()
                != (oneHost ? Transport.Kind.SHM : devices ? Transport.Kind.RDMA : Transport.Kind.TCP)) {
            throw cluster.sim.failure(end + " is carried by " + end.connection.transport());
        }
        return end;
    }

    /** Starts the applications on one stream, of which the hub has the near end. */
    private void begin(Pattern pattern, RudeStream near, RudeStream upstream, int bytes, long lateNs) {
        RudeStream far = near.peer();
        switch (pattern) {
            case CALLS_BOTH_WAYS -> {
                // A refused callAsync is given up, so it is tryCall that keeps both queues full.
                Load load = oneIn(3)
                        ? load(CALLS, bytes)
                        : Load.of(Math.clamp(bytes / largest, 8, 32), Math.min(largest, 128 * KIB), Form.TRY_CALL);
                // Handlers that begin late find both directions full of requests, as they would after a busy spell.
                long busyNs = oneIn(3) ? 0 : anyNsBelowPowerOfTwo(26);
                for (RudeStream stream : List.of(near, far)) {
                    new RudeReader(stream, busyNs).echo();
                    send(stream, load);
                }
            }
            case CALLS_BACK -> {
                new RudeReader(near).nest(near);
                readAll(far, lateNs);
                send(far, load(CALLS, bytes / 2));
            }
            case CALLS_ONWARD -> {
                new RudeReader(near).nest(upstream);
                send(far, load(CALLS, bytes / 2));
            }
            case RELAY -> {
                new RudeReader(near).relay(upstream);
                send(far, load(oneIn(4) ? FORMS : MESSAGES, bytes));
            }
            case FAN_IN, FAN_OUT -> {
                RudeStream reader = pattern == Pattern.FAN_IN ? near : far;
                read(reader, lateNs);
                send(reader.peer(), load(oneIn(4) ? FORMS : MESSAGES, bytes));
            }
            case ANYTHING -> {
                for (RudeStream stream : List.of(near, far)) {
                    read(stream, lateNs);
                    send(stream, load(FORMS, bytes / 2));
                }
            }
        }
    }

    private void read(RudeStream stream, long lateNs) {
        if (!readersStall || !oneIn(3)) {
            readAll(stream, lateNs);
        } else if (random.nextBoolean()) {
            new RudeReader(stream).hoard();
        } else {
            new RudeReader(stream).poll(0, random.nextInt(4));
        }
    }

    /** Gives a stream a reader that may be late or slow, but far less so than {@code peer-timeout}. */
    private void readAll(RudeStream stream, long lateNs) {
        RudeReader reader = new RudeReader(stream, lateNs + (oneIn(2) ? 0 : anyNsBelowPowerOfTwo(30)));
        switch (random.nextInt(4)) {
            case 0 -> reader.echo();
            case 1 -> reader.keep(anyNsBelowPowerOfTwo(26));
            case 2 -> reader.poll(0, RudeStream.ALL);
            default -> reader.poll(anyNsBelowPowerOfTwo(22), RudeStream.ALL);
        }
    }

    private Load load(List<Form> menu, int bytes) {
        List<Form> forms = oneIn(3) ? menu : List.of(pick(menu), pick(menu));
        int maxSize = switch (random.nextInt(8)) {
            case 0 -> oneIn(2) ? 0 : random.nextInt(16);
            case 1, 2 -> Math.min(largest, kibibytes(1, 8));
            case 3, 4 -> random.nextInt(largest + 1);
            default -> largest;
        };
        boolean callsOnly = forms.stream().allMatch(Form::isCall);
        int replySize = callsOnly && oneIn(4) ? random.nextInt(largest + 1) : Load.ECHO;
        int most = maxSize < 16 ? 1 << random.nextInt(6, 11) : 100;
        int count = Math.clamp(bytes / Math.max(1, Math.max(maxSize, replySize)), 2, most);
        return new Load(count, oneIn(2) ? maxSize : 0, maxSize, replySize, forms);
    }

    private void send(RudeStream stream, Load load) {
        if (random.nextBoolean()) {
            RudeSender.onLoop(stream, load);
        } else {
            RudeSender.offLoop(stream, load, oneIn(4) ? anyNsBelowPowerOfTwo(31) : 0);
        }
    }

    private long anyNsBelowPowerOfTwo(int power) {
        return random.nextLong(1L << random.nextInt(14, power + 1));
    }

    /** Returns a power of two between two others, in bytes. */
    private int kibibytes(int least, int most) {
        return KIB << random.nextInt(Integer.numberOfTrailingZeros(least), Integer.numberOfTrailingZeros(most) + 1);
    }

    private boolean oneIn(int chances) {
        return random.nextInt(chances) == 0;
    }

    private <T> T pick(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }
}
