package dev.hawser.testkit.sim.os;

import dev.hawser.internal.fabric.Errno;

/** Every fabric call that can fail, with the name and the error that Linux would most likely give. */
public enum Call {
    RESOLVE("getaddrinfo", Errno.ENOENT),
    START_THREAD("pthread_create", Errno.EAGAIN),
    ALLOCATE("mmap", Errno.ENOMEM),
    FREE("munmap", Errno.EBUSY),
    HOLD("pthread_create", Errno.EAGAIN),
    RELEASE_HOLD("pthread_join", Errno.ETIMEDOUT),
    OPEN_POLLER("epoll_create1", Errno.EMFILE),
    WATCH("epoll_ctl", Errno.ENOMEM),
    INTEREST("epoll_ctl", Errno.ENOMEM),
    UNWATCH("epoll_ctl", Errno.EIO),
    POLL("epoll_wait", Errno.EIO),
    CONNECT("connect", Errno.EMFILE),
    FINISH_CONNECT("connect", Errno.EHOSTUNREACH),
    LOCAL_ADDRESS("getsockname", Errno.ENOMEM),
    LISTEN("bind", Errno.EMFILE),
    ACCEPT("accept4", Errno.EMFILE),
    READ("recv", Errno.ECONNRESET),
    WRITE("send", Errno.ECONNRESET),
    CLOSE("close", Errno.EIO),
    OPEN_FILE("open", Errno.EMFILE),
    READ_FILE("pread", Errno.EIO),
    UNIX_LISTEN("bind", Errno.EMFILE),
    UNIX_CONNECT("connect", Errno.EMFILE),
    UNIX_ACCEPT("accept4", Errno.EMFILE),
    UNIX_SEND("sendmsg", Errno.ENOBUFS),
    UNIX_READ("recvmsg", Errno.ENOMEM),
    SHARE("memfd_create", Errno.EMFILE),
    MAP_SHARED("mmap", Errno.ENOMEM),
    LOAD_VERBS("libibverbs", Errno.ENOENT),
    LIST_DEVICES("ibv_get_device_list", Errno.ENOMEM),
    OPEN_DEVICE("ibv_open_device", Errno.EMFILE),
    QUERY_PORT("ibv_query_port", Errno.EIO),
    QUERY_GIDS("ibv_query_gid_ex", Errno.EIO),
    QUERY_PARTITION_KEYS("ibv_query_pkey", Errno.EIO),
    DEVICE_EVENT("ibv_get_async_event", Errno.EIO),
    ALLOCATE_DOMAIN("ibv_alloc_pd", Errno.ENOMEM),
    CREATE_CHANNEL("ibv_create_comp_channel", Errno.EMFILE),
    CREATE_COMPLETION_QUEUE("ibv_create_cq", Errno.ENOMEM),
    COMPLETION_EVENT("ibv_get_cq_event", Errno.EIO),
    POLL_COMPLETIONS("ibv_poll_cq", Errno.EIO),
    ARM("ibv_req_notify_cq", Errno.EIO),
    REGISTER("ibv_reg_mr", Errno.ENOMEM),
    REGISTER_ON_DEMAND("ibv_reg_mr", Errno.ENOMEM),
    ALLOCATE_WINDOW("ibv_alloc_mw", Errno.ENOMEM),
    CREATE_QUEUE_PAIR("ibv_create_qp", Errno.ENOMEM),
    TO_INIT("ibv_modify_qp", Errno.EINVAL),
    TO_READY_TO_RECEIVE("ibv_modify_qp", Errno.ETIMEDOUT),
    TO_READY_TO_SEND("ibv_modify_qp", Errno.EINVAL),
    TO_ERROR("ibv_modify_qp", Errno.EIO),
    POST_RECEIVES("ibv_post_recv", Errno.ENOMEM),
    POST_SENDS("ibv_post_send", Errno.ENOMEM),
    DESTROY_QUEUE_PAIR("ibv_destroy_qp", Errno.EIO),
    FREE_WINDOW("ibv_dealloc_mw", Errno.EIO),
    DEREGISTER("ibv_dereg_mr", Errno.EIO),
    DESTROY_COMPLETION_QUEUE("ibv_destroy_cq", Errno.EIO),
    DESTROY_CHANNEL("ibv_destroy_comp_channel", Errno.EIO),
    FREE_DOMAIN("ibv_dealloc_pd", Errno.EIO),
    CLOSE_DEVICE("ibv_close_device", Errno.EIO),
    CM_CREATE_CHANNEL("rdma_create_event_channel", Errno.EMFILE),
    CM_EVENT("rdma_get_cm_event", Errno.ENOMEM),
    CM_CREATE_ID("rdma_create_id", Errno.ENOMEM),
    CM_LISTEN("rdma_listen", Errno.EADDRINUSE),
    CM_RESOLVE_ADDRESS("rdma_resolve_addr", Errno.ENETUNREACH),
    CM_RESOLVE_ROUTE("rdma_resolve_route", Errno.ENOMEM),
    CM_CONNECT("rdma_connect", Errno.EADDRINUSE),
    CM_ATTRIBUTES("rdma_init_qp_attr", Errno.EINVAL),
    CM_ACCEPT("rdma_accept", Errno.ENOMEM),
    CM_REJECT("rdma_reject", Errno.EINVAL),
    CM_ESTABLISH("rdma_establish", Errno.EINVAL),
    CM_DISCONNECT("rdma_disconnect", Errno.EINVAL),
    CM_DESTROY("rdma_destroy_id", Errno.EIO);

    private final String function;
    private final int usualErrno;

    Call(String function, int usualErrno) {
        this.function = function;
        this.usualErrno = usualErrno;
    }

    /** Returns the C function's name. */
    public String function() {
        return function;
    }

    public int usualErrno() {
        return usualErrno;
    }

    /** Returns whether the call goes to an RDMA library. */
    public boolean isVerb() {
        return function.contains("ibv") || function.startsWith("rdma_");
    }
}
