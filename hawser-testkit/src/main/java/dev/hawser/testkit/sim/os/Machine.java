package dev.hawser.testkit.sim.os;

import dev.hawser.internal.fabric.NetInterface;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A simulated computer's name and network interfaces, and which other machines its packets fail to reach. */
public final class Machine {
    /** The kinds of traffic that a network partition can block. */
    public enum Traffic {
        TCP,
        RDMA
    }

    private record Block(Machine to, Traffic traffic) {}

    private static final NetInterface LOOPBACK = new NetInterface("lo", 1, "");

    private final World world;
    private final String name;
    private final Map<InetAddress, NetInterface> addresses = new LinkedHashMap<>();
    private final List<Block> blocks = new ArrayList<>();
    private final List<InetAddress> cut = new ArrayList<>();
    private final List<Runnable> waitingForRoute = new ArrayList<>();

    private final Map<String, SimPollable> unixListeners = new HashMap<>();
    private Map<String, SimPollable> folderListeners = new HashMap<>();
    private int pageSize = 4096;

    public Machine(World world, String name) {
        this.world = world;
        this.name = name;
    }

    public World world() {
        return world;
    }

    /** Returns the Unix sockets that listen in folders, or else under abstract names, by their addresses. */
    public Map<String, SimPollable> unixListeners(boolean inFolder) {
        return inFolder ? folderListeners : unixListeners;
    }

    /** Makes this a container on the other's host: it has the same folders, and a network of its own. */
    public void shareFoldersWith(Machine other) {
        folderListeners = other.folderListeners;
    }

    public int pageSize() {
        return pageSize;
    }

    /** Sets the size of a page, before any process starts. On aarch64 it is often 64 KiB. */
    public void pageSize(int bytes) {
        pageSize = bytes;
    }

    public void addAddress(InetAddress address, NetInterface netInterface) {
        addresses.put(address, netInterface);
    }

    public List<InetAddress> addresses() {
        return List.copyOf(addresses.keySet());
    }

    public boolean has(InetAddress address) {
        return address.isLoopbackAddress() || addresses.containsKey(address);
    }

    public Optional<NetInterface> interfaceOf(InetAddress address) {
        return address.isLoopbackAddress() ? Optional.of(LOOPBACK) : Optional.ofNullable(addresses.get(address));
    }

    /**
     * Returns the local address that shares the longest prefix with the remote one, or null if none is of its family.
     */
    public @Nullable InetAddress sourceFor(InetAddress remote) {
        if (has(remote)) {
            return remote;
        }
        byte[] wanted = remote.getAddress();
        InetAddress best = null;
        int longest = -1;
        for (InetAddress address : addresses.keySet()) {
            byte[] bytes = address.getAddress();
            if (bytes.length == wanted.length && Arrays.mismatch(bytes, wanted) > longest) {
                longest = Arrays.mismatch(bytes, wanted);
                best = address;
            }
        }
        return best;
    }

    /** Silently drops one kind of traffic, in the direction from this machine to the other. */
    public void block(Machine to, Traffic traffic) {
        world.log(this, traffic == Traffic.TCP ? "loses TCP to" : "loses RDMA to", to);
        blocks.add(new Block(to, traffic));
    }

    /** Lifts every block on this machine's packets. */
    public void unblock() {
        world.log(this, "reaches everyone again");
        blocks.clear();
        retransmit();
    }

    /** Silently drops the TCP packets between one of this machine's addresses and all other machines. */
    public void cut(InetAddress address) {
        world.log(this, "loses its cable at", address);
        cut.add(address);
    }

    public void mend(InetAddress address) {
        world.log(this, "has its cable back at", address);
        cut.removeIf(address::equals);
        retransmit();
    }

    /** Returns the machine at which a TCP packet from this one is lost, or null if it arrives. */
    public @Nullable Machine obstacle(InetAddress source, Machine to, InetAddress destination) {
        if (!reaches(to, Traffic.TCP) || (to != this && cut.contains(source))) {
            return this;
        }
        return to != this && to.cut.contains(destination) ? to : null;
    }

    private void retransmit() {
        waitingForRoute.forEach(retry -> world.hardwareAfter(world.latencyNs(1_000_000), retry));
        waitingForRoute.clear();
    }

    public boolean reaches(Machine to, Traffic traffic) {
        return blocks.isEmpty() || !blocks.contains(new Block(to, traffic));
    }

    /** Forgets the TCP packets that wait to be sent again, as a loss of power does. */
    public void dropWaitingPackets() {
        waitingForRoute.clear();
    }

    /** Runs a retransmission soon after the next {@link #unblock} or {@link #mend}. */
    public void whenUnblocked(Runnable retry) {
        waitingForRoute.add(retry);
    }

    @Override
    public String toString() {
        return name;
    }
}
