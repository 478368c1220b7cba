package dev.hawser.internal.fabric.linux;

import dev.hawser.internal.fabric.linux.Field.Bytes;
import dev.hawser.internal.fabric.linux.Field.I32;
import dev.hawser.internal.fabric.linux.Field.I64;
import dev.hawser.internal.fabric.linux.Field.U16;
import dev.hawser.internal.fabric.linux.Field.U8;

/**
 * Every size, offset and constant that the binding uses, for x86-64 and aarch64.
 *
 * <p>{@code AbiTest} walks this class and checks it against the C headers, so an entry needs no test of its own. A
 * constant has its C name. A nested type is the struct that its {@code TYPE} names. {@link #byArchitecture} marks what
 * differs, which includes anything after a {@code pthread_mutex_t}: that has 40 bytes on x86-64 and 48 on aarch64.
 */
final class Abi {
    private static final boolean AARCH64 = "aarch64".equals(System.getProperty("os.arch"));

    static final int AF_UNIX = 1;
    static final int AF_INET = 2;
    static final int AF_INET6 = 10;
    static final int SOCK_STREAM = 1;
    static final int SOCK_NONBLOCK = 0x800;
    static final int SOCK_CLOEXEC = 0x80000;
    static final int SOL_SOCKET = 1;
    static final int SO_REUSEADDR = 2;
    static final int SO_ERROR = 4;
    static final int SO_KEEPALIVE = 9;
    static final int SO_REUSEPORT = 15;
    static final int SO_LINGER = 13;
    static final int SO_PEERCRED = 17;
    static final int SO_RCVLOWAT = 18;
    static final int SCM_RIGHTS = 1;
    static final int SHUT_WR = 1;
    static final int IPPROTO_IP = 0;
    static final int IP_BIND_ADDRESS_NO_PORT = 24;
    static final int IPPROTO_TCP = 6;
    static final int TCP_NODELAY = 1;
    static final int IPPROTO_IPV6 = 41;
    static final int IPV6_V6ONLY = 26;
    static final int MSG_NOSIGNAL = 0x4000;
    static final int MSG_MORE = 0x8000;
    static final int MSG_CMSG_CLOEXEC = 0x40000000;

    static final int EPOLL_CLOEXEC = 0x80000;
    static final int EPOLL_CTL_ADD = 1;
    static final int EPOLL_CTL_DEL = 2;
    static final int EPOLL_CTL_MOD = 3;
    static final int EPOLLIN = 1;
    static final int EPOLLOUT = 4;
    static final int EPOLLERR = 8;
    static final int EPOLLHUP = 0x10;
    static final int EPOLLRDHUP = 0x2000;
    static final int EPOLLET = 1 << 31;
    static final int EFD_NONBLOCK = 0x800;
    static final int EFD_CLOEXEC = 0x80000;
    static final int CLOCK_MONOTONIC = 1;
    static final int TFD_NONBLOCK = 0x800;
    static final int TFD_CLOEXEC = 0x80000;
    static final int F_SETFL = 4;
    static final int F_ADD_SEALS = 1033;
    static final int F_GET_SEALS = 1034;
    static final int F_SEAL_SEAL = 1;
    static final int F_SEAL_SHRINK = 2;
    static final int F_SEAL_GROW = 4;
    static final int F_SEAL_FUTURE_WRITE = 0x10;
    static final int MFD_CLOEXEC = 1;
    static final int MFD_ALLOW_SEALING = 2;
    static final int TMPFS_MAGIC = 0x01021994;
    static final int SEEK_END = 2;
    static final int O_RDONLY = 0;
    static final int RWF_NOWAIT = 8;
    static final int AT_FDCWD = -100;
    static final int RESOLVE_CACHED = 0x20;
    static final int O_NONBLOCK = 0x800;

    static final int O_CLOEXEC = 0x80000;
    static final int O_NOFOLLOW = byArchitecture(0x20000, 0x8000);
    static final int O_PATH = 0x200000;
    static final int PROT_READ = 1;
    static final int PROT_WRITE = 2;
    static final int MAP_SHARED = 1;
    static final int MAP_PRIVATE = 2;
    static final int MAP_ANONYMOUS = 0x20;
    static final int MAP_POPULATE = 0x8000;
    static final int MADV_HUGEPAGE = 14;
    static final int MPOL_PREFERRED = 1;
    static final int SYS_mbind = byArchitecture(237, 235);
    static final int SYS_openat2 = 437;
    static final int SYS_memfd_create = byArchitecture(319, 279);
    static final int RLIMIT_MEMLOCK = 8;
    static final int CAP_IPC_LOCK = 14;
    static final int RTLD_NOW = 2;
    static final int RTLD_NOLOAD = 4;

    static final int IBV_TRANSPORT_IWARP = 1;
    static final int IBV_PORT_ACTIVE = 4;
    static final int IBV_LINK_LAYER_UNSPECIFIED = 0;
    static final int IBV_LINK_LAYER_INFINIBAND = 1;
    static final int IBV_QPF_GRH_REQUIRED = 1;
    static final int IBV_MTU_256 = 1;
    static final int IBV_MTU_4096 = 5;
    static final int IBV_GID_TYPE_ROCE_V1 = 1;
    static final int IBV_GID_TYPE_ROCE_V2 = 2;
    static final int IBV_QPT_RC = 2;
    static final int IBV_WR_RDMA_WRITE = 0;
    static final int IBV_WR_SEND = 2;
    static final int IBV_WR_RDMA_READ = 4;
    static final int IBV_WR_LOCAL_INV = 7;
    static final int IBV_WR_BIND_MW = 8;
    static final int IBV_MW_TYPE_2 = 2;
    static final int IBV_ACCESS_ON_DEMAND = 1 << 6;

    static final int IBV_DEVICE_MEM_WINDOW_TYPE_2A = 1 << 23;
    static final int IBV_DEVICE_MEM_WINDOW_TYPE_2B = 1 << 24;
    static final int IBV_ODP_SUPPORT = 1;
    static final int IBV_ODP_SUPPORT_IMPLICIT = 2;
    static final int IBV_ODP_SUPPORT_SEND = 1;
    static final int IBV_ODP_SUPPORT_RECV = 2;

    // In C both have all 64 bits set, as these ints do once they are widened to long.
    static final int __VERBS_ABI_IS_EXTENDED = -1;
    static final int SIZE_MAX = -1;

    static final int IBV_QPS_INIT = 1;
    static final int IBV_QPS_RTR = 2;
    static final int IBV_QPS_RTS = 3;
    static final int IBV_QPS_ERR = 6;

    static final int IBV_QP_STATE = 1;
    static final int IBV_QP_ACCESS_FLAGS = 1 << 3;
    static final int IBV_QP_PKEY_INDEX = 1 << 4;
    static final int IBV_QP_PORT = 1 << 5;
    static final int IBV_QP_AV = 1 << 7;
    static final int IBV_QP_PATH_MTU = 1 << 8;
    static final int IBV_QP_TIMEOUT = 1 << 9;
    static final int IBV_QP_RETRY_CNT = 1 << 10;
    static final int IBV_QP_RNR_RETRY = 1 << 11;
    static final int IBV_QP_RQ_PSN = 1 << 12;
    static final int IBV_QP_MAX_QP_RD_ATOMIC = 1 << 13;
    static final int IBV_QP_MIN_RNR_TIMER = 1 << 15;
    static final int IBV_QP_SQ_PSN = 1 << 16;
    static final int IBV_QP_MAX_DEST_RD_ATOMIC = 1 << 17;
    static final int IBV_QP_DEST_QPN = 1 << 20;

    static final int IBV_EVENT_CQ_ERR = 0;
    static final int IBV_EVENT_QP_FATAL = 1;
    static final int IBV_EVENT_QP_REQ_ERR = 2;
    static final int IBV_EVENT_QP_ACCESS_ERR = 3;
    static final int IBV_EVENT_DEVICE_FATAL = 8;
    static final int IBV_EVENT_PORT_ACTIVE = 9;
    static final int IBV_EVENT_PORT_ERR = 10;

    static final int RDMA_PS_TCP = 0x106;
    static final int RDMA_MAX_RESP_RES = 0xff;
    static final int RDMA_OPTION_ID = 0;
    static final int RDMA_OPTION_ID_TOS = 0;

    private Abi() {}

    private static int byArchitecture(int x86, int aarch64) {
        return AARCH64 ? aarch64 : x86;
    }

    interface SockaddrIn {
        String TYPE = "struct sockaddr_in";
        int SIZE = 16;
        U16 FAMILY = new U16("sin_family", 0);
        U16 PORT = new U16("sin_port", 2);
        Bytes ADDRESS = new Bytes("sin_addr", 4, 4);
    }

    interface SockaddrIn6 {
        String TYPE = "struct sockaddr_in6";
        int SIZE = 28;
        U16 FAMILY = new U16("sin6_family", 0);
        U16 PORT = new U16("sin6_port", 2);
        Bytes ADDRESS = new Bytes("sin6_addr", 8, 16);
        I32 SCOPE_ID = new I32("sin6_scope_id", 24);
    }

    interface Iovec {
        String TYPE = "struct iovec";
        int SIZE = 16;
        I64 BASE = new I64("iov_base", 0);
        I64 LEN = new I64("iov_len", 8);
    }

    interface OpenHow {
        String TYPE = "struct open_how";
        int SIZE = 24;
        I64 FLAGS = new I64("flags", 0);
        I64 RESOLVE = new I64("resolve", 16);
    }

    interface Msghdr {
        String TYPE = "struct msghdr";
        int SIZE = 56;
        I64 IOV = new I64("msg_iov", 16);
        I64 IOVLEN = new I64("msg_iovlen", 24);
        I64 CONTROL = new I64("msg_control", 32);
        I64 CONTROLLEN = new I64("msg_controllen", 40);
    }

    interface Cmsghdr {
        String TYPE = "struct cmsghdr";
        int SIZE = 16;
        I64 LEN = new I64("cmsg_len", 0);
        I32 LEVEL = new I32("cmsg_level", 8);
        I32 KIND = new I32("cmsg_type", 12);
    }

    interface SockaddrUn {
        String TYPE = "struct sockaddr_un";
        int SIZE = 110;
        U16 FAMILY = new U16("sun_family", 0);
        Bytes PATH = new Bytes("sun_path", 2, 108);
    }

    interface Ucred {
        String TYPE = "struct ucred";
        int SIZE = 12;
        I32 UID = new I32("uid", 4);
    }

    interface Statfs {
        String TYPE = "struct statfs";
        int SIZE = 120;
        I64 MAGIC = new I64("f_type", 0);
    }

    interface EpollEvent {
        String TYPE = "struct epoll_event";
        int SIZE = byArchitecture(12, 16);
        I32 EVENTS = new I32("events", 0);
        I64 DATA = new I64("data.u64", byArchitecture(4, 8));
    }

    interface Itimerspec {
        String TYPE = "struct itimerspec";
        int SIZE = 32;
        I64 SECONDS = new I64("it_value.tv_sec", 16);
        I64 NANOSECONDS = new I64("it_value.tv_nsec", 24);
    }

    interface Rlimit {
        String TYPE = "struct rlimit";
        int SIZE = 16;
        I64 CURRENT = new I64("rlim_cur", 0);
    }

    interface IbvDevice {
        String TYPE = "struct ibv_device";
        I32 TRANSPORT_TYPE = new I32("transport_type", 20);
    }

    interface IbvContext {
        String TYPE = "struct ibv_context";
        I64 DEVICE = new I64("device", 0);
        I64 ALLOC_MW = new I64("ops.alloc_mw", 64);
        I64 DEALLOC_MW = new I64("ops.dealloc_mw", 80);
        I64 POLL_CQ = new I64("ops.poll_cq", 96);
        I64 REQ_NOTIFY_CQ = new I64("ops.req_notify_cq", 104);
        I64 POST_SEND = new I64("ops.post_send", 208);
        I64 POST_RECV = new I64("ops.post_recv", 216);
        I32 ASYNC_FD = new I32("async_fd", 268);
        I32 NUM_COMP_VECTORS = new I32("num_comp_vectors", 272);
        I64 ABI_COMPAT = new I64("abi_compat", byArchitecture(320, 328));
    }

    /**
     * New members are added at the start of this struct, so only the distances from {@code context} hold for every
     * version of the library.
     */
    interface VerbsContext {
        String TYPE = "struct verbs_context";
        I64 QUERY_DEVICE_EX = new I64("query_device_ex", 216);
        I64 SZ = new I64("sz", 312);
        Bytes CONTEXT = new Bytes("context", 320, byArchitecture(328, 336));
    }

    interface IbvDeviceAttr {
        String TYPE = "struct ibv_device_attr";
        int SIZE = 232;
        I32 VENDOR_ID = new I32("vendor_id", 96);
        I32 MAX_QP_WR = new I32("max_qp_wr", 112);
        I32 DEVICE_CAP_FLAGS = new I32("device_cap_flags", 116);
        I32 MAX_SGE = new I32("max_sge", 120);
        I32 MAX_CQE = new I32("max_cqe", 132);
        I32 MAX_QP_RD_ATOM = new I32("max_qp_rd_atom", 144);
        I32 MAX_QP_INIT_RD_ATOM = new I32("max_qp_init_rd_atom", 156);
        U8 PHYS_PORT_CNT = new U8("phys_port_cnt", 227);
    }

    interface IbvDeviceAttrEx {
        String TYPE = "struct ibv_device_attr_ex";
        int ROOM = 512;
        I64 ODP_GENERAL_CAPS = new I64("odp_caps.general_caps", 240);
        I32 ODP_RC_CAPS = new I32("odp_caps.per_transport_caps.rc_odp_caps", 248);
    }

    interface IbvPortAttr {
        String TYPE = "struct ibv_port_attr";
        // Newer libraries have appended members, so this is room for the struct rather than its size.
        int ROOM = 128;
        I32 STATE = new I32("state", 0);
        I32 ACTIVE_MTU = new I32("active_mtu", 8);
        I32 GID_TBL_LEN = new I32("gid_tbl_len", 12);
        U16 PKEY_TBL_LEN = new U16("pkey_tbl_len", 32);
        U16 LID = new U16("lid", 34);
        U8 LINK_LAYER = new U8("link_layer", 46);
        U8 FLAGS = new U8("flags", 47);
    }

    interface IbvGidEntry {
        String TYPE = "struct ibv_gid_entry";
        int SIZE = 32;
        I64 GID_PREFIX = new I64("gid.global.subnet_prefix", 0);
        I64 GID_ID = new I64("gid.global.interface_id", 8);
        I32 GID_INDEX = new I32("gid_index", 16);
        I32 PORT_NUM = new I32("port_num", 20);
        I32 GID_TYPE = new I32("gid_type", 24);
        I32 NDEV_IFINDEX = new I32("ndev_ifindex", 28);
    }

    interface IbvAsyncEvent {
        String TYPE = "struct ibv_async_event";
        int SIZE = 16;
        I64 QP = new I64("element.qp", 0);
        I32 PORT_NUM = new I32("element.port_num", 0);
        I32 EVENT_TYPE = new I32("event_type", 8);
    }

    interface IbvCompChannel {
        String TYPE = "struct ibv_comp_channel";
        I32 FD = new I32("fd", 8);
    }

    interface IbvMr {
        String TYPE = "struct ibv_mr";
        I32 LKEY = new I32("lkey", 36);
        I32 RKEY = new I32("rkey", 40);
    }

    interface IbvMw {
        String TYPE = "struct ibv_mw";
        I32 RKEY = new I32("rkey", 16);
    }

    interface IbvQp {
        String TYPE = "struct ibv_qp";
        I32 QP_NUM = new I32("qp_num", 52);
    }

    interface IbvQpInitAttr {
        String TYPE = "struct ibv_qp_init_attr";
        int SIZE = 64;
        I64 SEND_CQ = new I64("send_cq", 8);
        I64 RECV_CQ = new I64("recv_cq", 16);
        I32 MAX_SEND_WR = new I32("cap.max_send_wr", 32);
        I32 MAX_RECV_WR = new I32("cap.max_recv_wr", 36);
        I32 MAX_SEND_SGE = new I32("cap.max_send_sge", 40);
        I32 MAX_RECV_SGE = new I32("cap.max_recv_sge", 44);
        I32 MAX_INLINE_DATA = new I32("cap.max_inline_data", 48);
        I32 QP_TYPE = new I32("qp_type", 52);
    }

    interface IbvQpAttr {
        String TYPE = "struct ibv_qp_attr";
        int SIZE = 144;
        I32 QP_STATE = new I32("qp_state", 0);
        I32 PATH_MTU = new I32("path_mtu", 8);
        I32 RQ_PSN = new I32("rq_psn", 20);
        I32 SQ_PSN = new I32("sq_psn", 24);
        I32 DEST_QP_NUM = new I32("dest_qp_num", 28);
        I32 QP_ACCESS_FLAGS = new I32("qp_access_flags", 32);
        I64 AH_DGID_PREFIX = new I64("ah_attr.grh.dgid.global.subnet_prefix", 56);
        I64 AH_DGID_ID = new I64("ah_attr.grh.dgid.global.interface_id", 64);
        I32 AH_FLOW_LABEL = new I32("ah_attr.grh.flow_label", 72);
        U8 AH_SGID_INDEX = new U8("ah_attr.grh.sgid_index", 76);
        U8 AH_HOP_LIMIT = new U8("ah_attr.grh.hop_limit", 77);
        U8 AH_TRAFFIC_CLASS = new U8("ah_attr.grh.traffic_class", 78);
        U16 AH_DLID = new U16("ah_attr.dlid", 80);
        U8 AH_SL = new U8("ah_attr.sl", 82);
        U8 AH_IS_GLOBAL = new U8("ah_attr.is_global", 85);
        U8 AH_PORT_NUM = new U8("ah_attr.port_num", 86);
        U16 PKEY_INDEX = new U16("pkey_index", 120);
        U8 MAX_RD_ATOMIC = new U8("max_rd_atomic", 126);
        U8 MAX_DEST_RD_ATOMIC = new U8("max_dest_rd_atomic", 127);
        U8 MIN_RNR_TIMER = new U8("min_rnr_timer", 128);
        U8 PORT_NUM = new U8("port_num", 129);
        U8 TIMEOUT = new U8("timeout", 130);
        U8 RETRY_CNT = new U8("retry_cnt", 131);
        U8 RNR_RETRY = new U8("rnr_retry", 132);
    }

    interface IbvSge {
        String TYPE = "struct ibv_sge";
        int SIZE = 16;
        I64 ADDR = new I64("addr", 0);
        I32 LENGTH = new I32("length", 8);
        I32 LKEY = new I32("lkey", 12);
    }

    interface IbvSendWr {
        String TYPE = "struct ibv_send_wr";
        int SIZE = 128;
        I64 WR_ID = new I64("wr_id", 0);
        I64 NEXT = new I64("next", 8);
        I64 SG_LIST = new I64("sg_list", 16);
        I32 NUM_SGE = new I32("num_sge", 24);
        I32 OPCODE = new I32("opcode", 28);
        I32 SEND_FLAGS = new I32("send_flags", 32);
        I32 INVALIDATE_RKEY = new I32("invalidate_rkey", 36);
        I64 REMOTE_ADDR = new I64("wr.rdma.remote_addr", 40);
        I32 RKEY = new I32("wr.rdma.rkey", 48);
        I64 BIND_MW = new I64("bind_mw.mw", 80);
        I32 BIND_RKEY = new I32("bind_mw.rkey", 88);
        I64 BIND_MR = new I64("bind_mw.bind_info.mr", 96);
        I64 BIND_ADDR = new I64("bind_mw.bind_info.addr", 104);
        I64 BIND_LENGTH = new I64("bind_mw.bind_info.length", 112);
        I32 BIND_ACCESS = new I32("bind_mw.bind_info.mw_access_flags", 120);
    }

    interface IbvRecvWr {
        String TYPE = "struct ibv_recv_wr";
        int SIZE = 32;
        I64 WR_ID = new I64("wr_id", 0);
        I64 NEXT = new I64("next", 8);
        I64 SG_LIST = new I64("sg_list", 16);
        I32 NUM_SGE = new I32("num_sge", 24);
    }

    interface IbvWc {
        String TYPE = "struct ibv_wc";
        int SIZE = 48;
        I64 WR_ID = new I64("wr_id", 0);
        I32 STATUS = new I32("status", 8);
        I32 VENDOR_ERR = new I32("vendor_err", 16);
        I32 BYTE_LEN = new I32("byte_len", 20);
    }

    interface RdmaEventChannel {
        String TYPE = "struct rdma_event_channel";
        I32 FD = new I32("fd", 0);
    }

    interface RdmaCmIdentifier {
        String TYPE = "struct rdma_cm_id";
        I64 VERBS = new I64("verbs", 0);
        Bytes SOURCE = new Bytes("route.addr.src_storage", 32, 128);
        Bytes DESTINATION = new Bytes("route.addr.dst_storage", 160, 128);
    }

    interface RdmaCmEvent {
        String TYPE = "struct rdma_cm_event";
        I64 ID = new I64("id", 0);
        I64 LISTEN_ID = new I64("listen_id", 8);
        I32 EVENT = new I32("event", 16);
        I32 STATUS = new I32("status", 20);
        I64 PRIVATE_DATA = new I64("param.conn.private_data", 24);
        U8 PRIVATE_DATA_LEN = new U8("param.conn.private_data_len", 32);
    }

    interface RdmaConnParam {
        String TYPE = "struct rdma_conn_param";
        int SIZE = 24;
        I64 PRIVATE_DATA = new I64("private_data", 0);
        U8 PRIVATE_DATA_LEN = new U8("private_data_len", 8);
        U8 RESPONDER_RESOURCES = new U8("responder_resources", 9);
        U8 INITIATOR_DEPTH = new U8("initiator_depth", 10);
        U8 RETRY_COUNT = new U8("retry_count", 12);
        U8 RNR_RETRY_COUNT = new U8("rnr_retry_count", 13);
        I32 QP_NUM = new I32("qp_num", 16);
    }
}
