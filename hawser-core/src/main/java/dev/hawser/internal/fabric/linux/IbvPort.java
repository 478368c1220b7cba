package dev.hawser.internal.fabric.linux;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Gid;
import dev.hawser.internal.fabric.GidEntry;
import dev.hawser.internal.fabric.PortInfo;
import dev.hawser.internal.fabric.linux.Abi.IbvGidEntry;
import dev.hawser.internal.fabric.linux.Abi.IbvPortAttr;
import java.util.ArrayList;
import java.util.List;

/** A snapshot of a port's attributes, and the queries of its GID and partition key tables. */
record IbvPort(IbvDeviceContext context, PortInfo info, int gidSlots, int partitionSlots) {
    static IbvPort query(IbvDeviceContext context, int port) throws FabricException {
        NativeFunction query = context.lib.queryPort;
        if (port < 1 || port > context.info().ports()) {
            throw new FabricException(query.name(), Errno.EINVAL, context.info().name() + " has no port " + port);
        }
        // The exported function fills only the older part of the struct. The rest stays zero.
        try (Scratch scratch = new Scratch(IbvPortAttr.ROOM)) {
            long attributes = scratch.address;
            query.checkReturned(query.call(context.pointer(query.name()), port, attributes));
            int linkLayer = IbvPortAttr.LINK_LAYER.get(attributes);
            PortInfo info = new PortInfo(
                    port,
                    IbvPortAttr.STATE.get(attributes) == Abi.IBV_PORT_ACTIVE,
                    linkLayer != Abi.IBV_LINK_LAYER_UNSPECIFIED,
                    linkLayer == Abi.IBV_LINK_LAYER_INFINIBAND,
                    IbvPortAttr.LID.get(attributes),
                    mtuBytes(Math.clamp(IbvPortAttr.ACTIVE_MTU.get(attributes), Abi.IBV_MTU_256, Abi.IBV_MTU_4096)),
                    (IbvPortAttr.FLAGS.get(attributes) & Abi.IBV_QPF_GRH_REQUIRED) != 0);
            return new IbvPort(
                    context, info, IbvPortAttr.GID_TBL_LEN.get(attributes), IbvPortAttr.PKEY_TBL_LEN.get(attributes));
        }
    }

    /** Converts an {@code ibv_mtu}. */
    static int mtuBytes(int code) {
        return 256 << (code - Abi.IBV_MTU_256);
    }

    List<GidEntry> gids() throws FabricException {
        LibIbverbs lib = context.lib;
        long device = context.pointer(lib.queryGidTable.name());
        long capacity = (long) gidSlots * context.info().ports();
        List<GidEntry> gids = new ArrayList<>();
        try (Scratch table = new Scratch(capacity * IbvGidEntry.SIZE)) {
            long count = table.call(lib.queryGidTable, device, table.address, capacity, 0, IbvGidEntry.SIZE, 0);
            for (long i = 0; i < count; i++) {
                add(table.address + i * IbvGidEntry.SIZE, gids);
            }
            // One unreadable slot, as in a container, fails the whole table. Slot by slot is slower but skips it.
            for (int slot = 0; count < 0 && slot < gidSlots; slot++) {
                if ((int) table.call(lib.queryGid, device, info.number(), slot, table.address, 0, IbvGidEntry.SIZE)
                        == 0) {
                    add(table.address, gids);
                }
            }
        }
        return List.copyOf(gids);
    }

    private void add(long entry, List<GidEntry> gids) {
        Gid gid = new Gid(
                Long.reverseBytes(IbvGidEntry.GID_PREFIX.get(entry)), Long.reverseBytes(IbvGidEntry.GID_ID.get(entry)));
        if (IbvGidEntry.PORT_NUM.get(entry) != info.number() || (gid.prefix() == 0 && gid.id() == 0)) {
            return;
        }
        GidEntry.Type type = switch (IbvGidEntry.GID_TYPE.get(entry)) {
            case Abi.IBV_GID_TYPE_ROCE_V1 -> GidEntry.Type.ROCE_V1;
            case Abi.IBV_GID_TYPE_ROCE_V2 -> GidEntry.Type.ROCE_V2;
            default -> GidEntry.Type.INFINIBAND;
        };
        // An unassigned InfiniBand slot keeps the subnet's prefix.
        if (gid.id() != 0 || !info.infiniband()) {
            gids.add(new GidEntry(IbvGidEntry.GID_INDEX.get(entry), gid, type, IbvGidEntry.NDEV_IFINDEX.get(entry)));
        }
    }

    /** An unreadable slot is given as 0, the invalid key, so that the others keep their indexes. */
    List<Integer> partitionKeys() throws FabricException {
        NativeFunction query = context.lib.queryPkey;
        long device = context.pointer(query.name());
        List<Integer> keys = new ArrayList<>();
        try (Scratch key = new Scratch(Short.BYTES)) {
            for (int slot = 0; slot < partitionSlots; slot++) {
                boolean read = (int) key.call(query, device, info.number(), slot, key.address) == 0;
                keys.add(read ? Raw.swap16(Raw.SHORT.get(key.address)) : 0);
            }
        }
        return List.copyOf(keys);
    }
}
