package dev.hawser.testkit.sim.rdma;

import dev.hawser.internal.fabric.DeviceEvent;
import dev.hawser.internal.fabric.Gid;
import dev.hawser.internal.fabric.GidEntry;
import dev.hawser.internal.fabric.NetInterface;
import dev.hawser.internal.fabric.PortInfo;
import java.net.InetAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.TreeMap;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** A device's port, whose state and tables a test can change at any time. */
public final class Port {
    /** A GID table entry, and the VLAN that its interface is on, or 0. */
    record Slot(GidEntry entry, int vlan) {}

    private static final long LINK_LOCAL = 0xfe80L << 48;

    private final Device device;
    private final int number;
    private final int lid;
    private final long guid;
    private final TreeMap<Integer, Slot> gids = new TreeMap<>();
    private final List<InetAddress> addresses = new ArrayList<>();
    private List<Integer> partitionKeys = List.of(0xffff);
    private int mtu;
    private boolean active = true;
    private boolean grhRequired;
    private boolean silent;
    private boolean reliable = true;
    private int largestPayload = Integer.MAX_VALUE;
    private long bytesReceived;
    private long oneSidedBytes;

    private double nsPerByte;
    private long delayNs;

    /** When the last packet will have left. */
    private double busyUntilNs;

    Port(Device device, int number, int serial) {
        this.device = device;
        this.number = number;
        this.lid = isInfiniband() ? serial : 0;
        this.guid = 0x0202_c9ff_fe00_0000L + serial;
        this.mtu = isInfiniband() ? 4096 : 1024;
        if (isInfiniband()) {
            setGid(new GidEntry(0, defaultGid(), GidEntry.Type.INFINIBAND, 0), 0);
        }
    }

    public int lid() {
        return lid;
    }

    /** Returns the link-local GID that the port's GUID gives. */
    public Gid defaultGid() {
        return new Gid(LINK_LOCAL, guid);
    }

    /** Returns the hardware address of an interface on this port: IPoIB's ends in the GID, and Ethernet's is a MAC. */
    public String hardwareAddress() {
        HexFormat hex = HexFormat.of();
        return isInfiniband()
                ? "80000208" + hex.toHexDigits(LINK_LOCAL) + hex.toHexDigits(guid)
                : hex.toHexDigits(mac(), 12);
    }

    private long mac() {
        return 0x0002_c900_0000L | (guid & 0xff_ffff);
    }

    /** Fills the first free slots with what the driver derives from an address of one of the port's interfaces. */
    public void addGids(InetAddress address, NetInterface netInterface, int vlan) {
        addresses.add(address);
        switch (device.profile().link()) {
            case INFINIBAND -> {}
            case IWARP ->
                setGid(new GidEntry(0, new Gid(mac() << 16, 0), GidEntry.Type.INFINIBAND, netInterface.index()), 0);
            case ROCE -> {
                if (gids.isEmpty()) {
                    addRoceGids(defaultGid(), netInterface, 0);
                }
                addRoceGids(Gid.of(address), netInterface, vlan);
            }
        }
    }

    private void addRoceGids(Gid gid, NetInterface netInterface, int vlan) {
        String driver = device.profile().driver();
        if (driver.equals("mlx5") || driver.equals("bnxt_re")) {
            setGid(new GidEntry(freeSlot(), gid, GidEntry.Type.ROCE_V1, netInterface.index()), vlan);
        }
        setGid(new GidEntry(freeSlot(), gid, GidEntry.Type.ROCE_V2, netInterface.index()), vlan);
    }

    private int freeSlot() {
        int index = 0;
        while (gids.containsKey(index)) {
            index++;
        }
        return index;
    }

    public void setGid(GidEntry entry, int vlan) {
        gids.put(entry.index(), new Slot(entry, vlan));
    }

    /** Removes GID table entries. This also simulates unreadable entries, which look the same to the engine. */
    public void removeGids(Predicate<GidEntry> which) {
        gids.values().removeIf(slot -> which.test(slot.entry));
        device.raise(new DeviceEvent(DeviceEvent.Kind.OTHER, number, "IBV_EVENT_GID_CHANGE"));
    }

    public List<GidEntry> gids() {
        return gids.values().stream().map(Slot::entry).toList();
    }

    public void partitionKeys(Integer... keys) {
        partitionKeys = List.of(keys);
    }

    public void mtu(int bytes) {
        mtu = bytes;
    }

    /** Makes the switch silently drop the packets for this port that carry more bytes, whatever the ports' MTUs say. */
    public void narrowTo(int payloadBytes) {
        largestPayload = payloadBytes;
    }

    boolean takes(int payloadBytes) {
        return payloadBytes <= largestPayload;
    }

    /** Makes it a port such as AWS EFA's, which states no link layer and has no reliable connections. */
    public void withoutLinkLayer() {
        reliable = false;
    }

    public void requireGrh() {
        grhRequired = true;
    }

    public void down() {
        setActive(false, DeviceEvent.Kind.PORT_DOWN, "IBV_EVENT_PORT_ERR");
    }

    public void up() {
        setActive(true, DeviceEvent.Kind.PORT_UP, "IBV_EVENT_PORT_ACTIVE");
    }

    /** Makes it lose every packet, or stop doing so, while it still reports that it is active. */
    public void silent(boolean losesPackets) {
        silent = losesPackets;
    }

    private void setActive(boolean nowActive, DeviceEvent.Kind kind, String event) {
        if (active != nowActive) {
            active = nowActive;
            device.machine().world().log(this, event);
            device.raise(new DeviceEvent(kind, number, event));
        }
    }

    /** Returns how many bytes have been placed in receives through this port. */
    public long bytesReceived() {
        return bytesReceived;
    }

    void countReceived(int bytes) {
        bytesReceived += bytes;
    }

    /** Returns how many bytes READs and WRITEs have moved through this port, whichever end asked for them. */
    public long oneSidedBytes() {
        return oneSidedBytes;
    }

    void countOneSided(int bytes) {
        oneSidedBytes += bytes;
    }

    Device device() {
        return device;
    }

    PortInfo info() {
        return new PortInfo(number, active, reliable, reliable && isInfiniband(), lid, mtu, grhRequired);
    }

    boolean isInfiniband() {
        return device.profile().link() == Profile.Link.INFINIBAND;
    }

    boolean isIwarp() {
        return device.profile().link() == Profile.Link.IWARP;
    }

    boolean has(InetAddress address) {
        return addresses.contains(address);
    }

    /**
     * Returns the entry that RDMA-CM picks for one of the port's addresses. If the entry has been removed, the result
     * has the index of an empty slot.
     */
    GidEntry gidFor(InetAddress address) {
        boolean roce = device.profile().link() == Profile.Link.ROCE;
        return gids().stream()
                .filter(entry -> !roce
                        || (entry.type() == GidEntry.Type.ROCE_V2 && entry.gid().equals(Gid.of(address))))
                .findFirst()
                .orElseGet(() -> new GidEntry(freeSlot(), Gid.of(address), GidEntry.Type.ROCE_V2, 0));
    }

    boolean carriesTraffic() {
        return active && !silent && !device.isRemoved();
    }

    List<Integer> partitionKeyTable() {
        return partitionKeys;
    }

    @Nullable
    Slot slot(int index) {
        return gids.get(index);
    }

    /** Returns whether a packet for that GID, from that source, is for this port. */
    boolean answersTo(Gid gid, Slot source) {
        for (Slot slot : gids.values()) {
            if (slot.entry.gid().equals(gid) && slot.entry.type() == source.entry.type() && slot.vlan == source.vlan) {
                return true;
            }
        }
        return false;
    }

    @Override
    public String toString() {
        return device + ":" + number;
    }

    /** Gives the packets that leave this port a rate, of which headers take nothing, and a delay on their way. */
    public void link(double gigabitsPerSecond, Duration delay) {
        nsPerByte = Byte.SIZE / gigabitsPerSecond;
        delayNs = delay.toNanos();
    }

    boolean hasRate() {
        return nsPerByte > 0;
    }

    /** Queues a packet behind those that are leaving, and returns when its last byte arrives. */
    long transmit(int bytes, long nowNs) {
        busyUntilNs = Math.max(busyUntilNs, (double) nowNs) + bytes * nsPerByte;
        return (long) Math.ceil(busyUntilNs) + delayNs;
    }
}
