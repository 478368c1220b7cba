package dev.hawser.internal.fabric.linux;

import dev.hawser.internal.fabric.CmTuning;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.OneSided;
import dev.hawser.internal.fabric.Transition;
import dev.hawser.internal.fabric.linux.Abi.IbvQpAttr;

/** Turns a {@link Transition} into the arguments of {@code ibv_modify_qp}. */
final class Transitions {
    private Transitions() {}

    /** Fills a zeroed {@code ibv_qp_attr}, and returns the mask of what was set. */
    static int write(Transition transition, long attributes) throws FabricException {
        return Abi.IBV_QP_STATE
                | switch (transition) {
                    case Transition.Init init -> write(init, attributes);
                    case Transition.ReadyToReceive ready -> write(ready, attributes);
                    case Transition.ReadyToSend ready -> write(ready, attributes);
                    case Transition.Fail _ -> {
                        IbvQpAttr.QP_STATE.set(attributes, Abi.IBV_QPS_ERR);
                        yield 0;
                    }
                };
    }

    /**
     * Overrides what RDMA-CM has filled in. The mask from RDMA-CM decides which of these attributes a transition uses.
     */
    static void tune(CmTuning tuning, long attributes) throws FabricException {
        IbvQpAttr.PATH_MTU.set(attributes, Math.min(IbvQpAttr.PATH_MTU.get(attributes), mtuCode(tuning.mtu())));
        if (tuning.trafficClass() != 0) {
            IbvQpAttr.AH_TRAFFIC_CLASS.set(attributes, bits(8, "traffic class", tuning.trafficClass()));
        }
        if (tuning.flowLabel() != 0) {
            IbvQpAttr.AH_FLOW_LABEL.set(attributes, bits(20, "flow label", tuning.flowLabel()));
        }
        IbvQpAttr.AH_HOP_LIMIT.set(attributes, bits(8, "hop limit", tuning.hopLimit()));
        IbvQpAttr.MIN_RNR_TIMER.set(attributes, bits(5, "RNR timer", tuning.rnrTimer()));
        IbvQpAttr.TIMEOUT.set(attributes, bits(5, "ACK timeout", tuning.ackTimeout()));
        IbvQpAttr.RETRY_CNT.set(attributes, bits(3, "retry count", tuning.retryCount()));
        IbvQpAttr.RNR_RETRY.set(attributes, bits(3, "RNR retry count", tuning.rnrRetryCount()));
    }

    /** Overrides the access and the read depths, where RDMA-CM would grant what the peer has asked for. */
    static void allow(OneSided oneSided, long attributes) throws FabricException {
        IbvQpAttr.QP_ACCESS_FLAGS.set(attributes, oneSided.access());
        IbvQpAttr.MAX_DEST_RD_ATOMIC.set(attributes, bits(8, "reads served", oneSided.readsServed()));
        IbvQpAttr.MAX_RD_ATOMIC.set(attributes, bits(8, "reads issued", oneSided.readsIssued()));
    }

    private static int write(Transition.Init init, long attributes) throws FabricException {
        IbvQpAttr.QP_STATE.set(attributes, Abi.IBV_QPS_INIT);
        IbvQpAttr.PORT_NUM.set(attributes, bits(8, "port", init.port()));
        IbvQpAttr.PKEY_INDEX.set(attributes, bits(16, "partition index", init.partitionIndex()));
        IbvQpAttr.QP_ACCESS_FLAGS.set(attributes, init.access());
        return Abi.IBV_QP_PORT | Abi.IBV_QP_PKEY_INDEX | Abi.IBV_QP_ACCESS_FLAGS;
    }

    private static int write(Transition.ReadyToReceive ready, long attributes) throws FabricException {
        IbvQpAttr.QP_STATE.set(attributes, Abi.IBV_QPS_RTR);
        IbvQpAttr.PATH_MTU.set(attributes, mtuCode(ready.mtu()));
        IbvQpAttr.DEST_QP_NUM.set(attributes, bits(24, "remote queue pair number", ready.remoteNumber()));
        IbvQpAttr.RQ_PSN.set(attributes, bits(24, "remote PSN", ready.remotePsn()));
        IbvQpAttr.MAX_DEST_RD_ATOMIC.set(attributes, bits(8, "reads served", ready.readsServed()));
        IbvQpAttr.MIN_RNR_TIMER.set(attributes, bits(5, "RNR timer", ready.rnrTimer()));
        write(ready.route(), attributes);
        return Abi.IBV_QP_PATH_MTU
                | Abi.IBV_QP_DEST_QPN
                | Abi.IBV_QP_RQ_PSN
                | Abi.IBV_QP_MAX_DEST_RD_ATOMIC
                | Abi.IBV_QP_MIN_RNR_TIMER
                | Abi.IBV_QP_AV;
    }

    private static void write(Transition.Route route, long attributes) throws FabricException {
        IbvQpAttr.AH_PORT_NUM.set(attributes, bits(8, "port", route.port()));
        IbvQpAttr.AH_DLID.set(attributes, bits(16, "remote LID", route.remoteLid()));
        IbvQpAttr.AH_SL.set(attributes, bits(4, "service level", route.serviceLevel()));
        if (route.global()) {
            IbvQpAttr.AH_IS_GLOBAL.set(attributes, 1);
            IbvQpAttr.AH_DGID_PREFIX.set(
                    attributes, Long.reverseBytes(route.remoteGid().prefix()));
            IbvQpAttr.AH_DGID_ID.set(
                    attributes, Long.reverseBytes(route.remoteGid().id()));
            IbvQpAttr.AH_SGID_INDEX.set(attributes, bits(8, "GID index", route.gidIndex()));
            IbvQpAttr.AH_HOP_LIMIT.set(attributes, bits(8, "hop limit", route.hopLimit()));
            IbvQpAttr.AH_TRAFFIC_CLASS.set(attributes, bits(8, "traffic class", route.trafficClass()));
            IbvQpAttr.AH_FLOW_LABEL.set(attributes, bits(20, "flow label", route.flowLabel()));
        }
    }

    private static int write(Transition.ReadyToSend ready, long attributes) throws FabricException {
        IbvQpAttr.QP_STATE.set(attributes, Abi.IBV_QPS_RTS);
        IbvQpAttr.SQ_PSN.set(attributes, bits(24, "PSN", ready.psn()));
        IbvQpAttr.TIMEOUT.set(attributes, bits(5, "ACK timeout", ready.ackTimeout()));
        IbvQpAttr.RETRY_CNT.set(attributes, bits(3, "retry count", ready.retryCount()));
        IbvQpAttr.RNR_RETRY.set(attributes, bits(3, "RNR retry count", ready.rnrRetryCount()));
        IbvQpAttr.MAX_RD_ATOMIC.set(attributes, bits(8, "reads issued", ready.readsIssued()));
        return Abi.IBV_QP_SQ_PSN
                | Abi.IBV_QP_TIMEOUT
                | Abi.IBV_QP_RETRY_CNT
                | Abi.IBV_QP_RNR_RETRY
                | Abi.IBV_QP_MAX_QP_RD_ATOMIC;
    }

    private static int mtuCode(int bytes) throws FabricException {
        for (int code = Abi.IBV_MTU_256; code <= Abi.IBV_MTU_4096; code++) {
            if (IbvPort.mtuBytes(code) == bytes) {
                return code;
            }
        }
        throw invalid("an MTU of " + bytes + " is not 256, 512, 1024, 2048 or 4096");
    }

    /** Refuses a value that the struct or the device would silently truncate to a different one. */
    private static int bits(int width, String name, int value) throws FabricException {
        if (value >>> width != 0) {
            throw invalid(name + " " + value + " does not fit in " + width + " bits");
        }
        return value;
    }

    private static FabricException invalid(String reason) {
        return new FabricException("ibv_modify_qp", Errno.EINVAL, reason);
    }
}
