package dev.hawser.tests.sim;

import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.PagingMode;
import dev.hawser.SetupMode;
import dev.hawser.Transport;
import dev.hawser.TransportMode;
import dev.hawser.testkit.sim.Host;
import dev.hawser.testkit.sim.SimFabric;
import dev.hawser.testkit.sim.SimulationFailure;
import dev.hawser.testkit.sim.os.Trace;
import dev.hawser.testkit.sim.rdma.Device;
import dev.hawser.testkit.sim.rdma.Profile;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.random.RandomGenerator;

/** A run in which the seed picks the hosts, the options, the scripts, the faults and their rates. */
final class RandomRun {
    private static final int LARGEST = 256 * 1024;

    /** Every seed that this divides is a {@link RudeRun} instead. */
    private static final int RUDE_EVERY = 4;

    /** From this seed on, all nodes are on one host, and share memory. */
    static final long ONE_HOST = 1_000_000_000;

    /** From this seed on, a run is a {@link ServiceRun}. */
    static final long SERVICE = 2_000_000_000;

    private final Cluster cluster;
    private final boolean oneHost;
    private final RandomGenerator random;
    private final Set<Host> withDevice = new HashSet<>();
    private final Chaos chaos;
    private final int maxSize;
    private final boolean rdmaEverywhere;
    private final boolean rdmaRequired;
    private final boolean twoRails;
    private final boolean secret;

    private RandomRun(Cluster cluster, boolean oneHost) {
        this.oneHost = oneHost;
        this.cluster = cluster;
        this.random = cluster.world.random();
        this.rdmaEverywhere = random.nextInt(5) > 0 && !oneHost;
        this.rdmaRequired = rdmaEverywhere && random.nextInt(5) == 0;
        if (rdmaRequired) {
            cluster.model.requireRdma();
        }
        this.chaos = new Chaos(cluster, withDevice);
        cluster.model.maxStreams = random.nextInt(4) == 0 ? 3 : 1;
        this.maxSize = random.nextInt(3) == 0 ? LARGEST : 8192;
        this.twoRails = rdmaEverywhere && random.nextInt(5) == 0;
        this.secret = random.nextInt(8) < 2;
        if (random.nextInt(3) == 0) {
            cluster.model.transfers = random.nextInt(2, 24);
            cluster.model.transfersRevoked = true;
        }
        if (twoRails && random.nextBoolean()) {
            chaos.favour(Chaos.Fault.CUT_RAIL);
        }
    }

    /** Runs one seed and returns its trace, which is whole only if asked for. */
    static Trace run(long seed, boolean wholeTrace) {
        try (Cluster cluster = new Cluster(seed)) {
            if (wholeTrace) {
                cluster.world.trace().keepAll();
            }
            try {
                if (seed >= SERVICE) {
                    new ServiceRun(cluster).run();
                } else if (seed % RUDE_EVERY == 0) {
                    new RudeRun(cluster, seed >= ONE_HOST).run();
                } else {
                    new RandomRun(cluster, seed >= ONE_HOST).run();
                }
            } catch (RuntimeException e) {
                throw (SimulationFailure) cluster.sim.failure(e.toString()).initCause(e);
            }
            return cluster.world.trace();
        }
    }

    private void run() {
        startMembers();
        Device crowded = rdmaEverywhere && random.nextInt(5) == 0
                ? chaos.pick(cluster.members()).host.device()
                : null;
        if (crowded != null) {
            cluster.model.rdmaBroken();
            crowded.maxQueuePairs(random.nextInt(1, 4));
            for (int left = random.nextInt(1, 5); left > 0; left--) {
                dial();
                pause();
            }
        }
        int moves = 1 + random.nextInt(1 << random.nextInt(1, 5));
        if (random.nextInt(4) == 0) {
            startNamedLinks();
        } else {
            dial();
        }
        for (int move = 0; move < moves; move++) {
            pause();
            if (random.nextInt(4) == 0) {
                dial();
            } else {
                chaos.strike();
            }
        }
        cluster.sim.runFor(Duration.ofNanos(chaos.anyTimeNs()));
        chaos.repair();
        cluster.settle();
        if (crowded != null) {
            crowded.maxQueuePairs(Integer.MAX_VALUE);
        }
        cluster.proveRecovery(oneHost ? Transport.Kind.SHM : rdmaEverywhere ? Transport.Kind.RDMA : Transport.Kind.TCP);
        cluster.shutDown();
    }

    /** Counts in events more often than in time, so that faults land inside handshakes and closes. */
    private void pause() {
        if (random.nextInt(4) == 0) {
            cluster.sim.runFor(Duration.ofNanos(chaos.anyTimeNs()));
        } else {
            int[] events = {random.nextInt(1 << random.nextInt(2, 9))};
            cluster.sim.runUntil(() -> events[0]-- == 0, Duration.ofSeconds(1));
        }
    }

    private void startMembers() {
        Profile.Link link = random.nextInt(8) == 0
                ? Profile.Link.IWARP
                : random.nextInt(4) == 0 ? Profile.Link.INFINIBAND : Profile.Link.ROCE;
        List<Profile> profiles = Profile.all().stream()
                .filter(profile -> !rdmaEverywhere || profile.link() == link)
                .toList();
        if (random.nextInt(4) == 0) {
            cluster.sim.tcp().bufferBytes(1 << random.nextInt(10, 17));
        }
        for (String name : List.of("a", "b", "c").subList(0, random.nextInt(5) == 0 ? 3 : 2)) {
            boolean device = rdmaEverywhere || random.nextBoolean();
            Host host = twoRails
                    ? cluster.sim.twoRailHost(name, chaos.pick(profiles))
                    : device ? cluster.sim.host(name, chaos.pick(profiles)) : cluster.sim.host(name);
            if (device) {
                withDevice.add(host);
            }
            SimFabric fabric = host.newProcess();
            if (random.nextInt(4) == 0) {
                fabric.process().pinned().set(8 << 20);
            }
            // A secret rules out sharing memory with another user.
            if (oneHost && random.nextInt(4) == 0 && !secret) {
                fabric.process().user(name);
            }
            Options options = options(host);
            cluster.world.log(host, "runs with", options);
            listen(cluster.start(host, fabric, options));
        }
    }

    private Options options(Host host) {
        Options.Builder options = Options.builder();
        if (twoRails) {
            options.set(Option.RDMA_ADDRESS, Cluster.railsOf(host));
        }
        if (secret) {
            options.set(Option.SECRET, Cluster.SECRET);
        }
        if (oneHost) {
            cluster.colocate(host, options);
            sometimes(options, Option.TRANSPORT, TransportMode.SHM);
        } else if (rdmaRequired && random.nextBoolean()) {
            options.set(Option.TRANSPORT, TransportMode.RDMA);
        } else if (!rdmaEverywhere && random.nextInt(4) == 0) {
            options.set(Option.TRANSPORT, TransportMode.TCP);
        }
        sometimes(options, Option.LOOPS, random.nextInt(2, 4));
        sometimes(options, Option.CHECKED, true);
        sometimes(options, Option.ON_DEMAND_PAGING, PagingMode.PREFERRED);
        if (random.nextInt(6) == 0) {
            options.set(Option.SETUP, SetupMode.CM);
        }
        sometimes(options, Option.RECEIVE_DEPTH, random.nextBoolean() ? 4 : random.nextInt(4, 32));
        sometimes(options, Option.WINDOW, 1 << random.nextInt(10, 18));
        sometimes(options, Option.SEND_QUEUE, 1 << random.nextInt(10, 18));
        sometimes(options, Option.MTU, 256 << random.nextInt(5));
        sometimes(options, Option.IDLE_TRIM, Duration.ofMillis(10L << random.nextInt(8)));
        sometimes(options, Option.HEARTBEAT, Duration.ofMillis(random.nextInt(200, 5000)));
        return options.build();
    }

    private <T> void sometimes(Options.Builder options, Option<T> option, T value) {
        if (random.nextInt(4) == 0) {
            options.set(option, value);
        }
    }

    private void listen(Member member) {
        member.listen(() -> Script.random(random, maxSize));
    }

    /** Starts one to three links, some on one port. The ends start in any order, together or far apart. */
    private void startNamedLinks() {
        if (random.nextBoolean()) {
            chaos.favour(Chaos.Fault.DELETE_LINKS);
            chaos.favour(Chaos.Fault.RESTART);
        }
        List<Member> members = cluster.members();
        for (int left = random.nextInt(4) == 0 ? 3 : 1; left > 0; left--) {
            int[] busy = {random.nextInt(1, 5)};
            Bond bond = cluster.bond(
                    "named" + left,
                    members.getFirst(),
                    members.get(random.nextInt(1, members.size())),
                    Bond.PORT + random.nextInt(2),
                    () -> busy[0]-- > 0 ? Script.random(random, maxSize) : Script.IDLE);
            int first = random.nextInt(2);
            bond.start(first);
            if (random.nextBoolean()) {
                pause();
            }
            bond.start(1 - first);
        }
    }

    private void dial() {
        Member client = chaos.pick(cluster.members());
        Member server = chaos.pick(cluster.members());
        if (server == client && random.nextInt(8) > 0) {
            server = cluster.members().get(client == cluster.members().getFirst() ? 1 : 0);
        }
        String address = random.nextInt(4) == 0 ? server.host + ":" + Member.PORT : server.address();
        if (client.process().isRunning()) {
            client.dial(address, Options.defaults(), Script.random(random, maxSize));
        }
    }
}
