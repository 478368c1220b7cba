/** The wire protocols of Ceph's RDMA messenger and of NI easyRDMA, on Hawser's engine. */
module dev.hawser.interop {
    requires transitive dev.hawser;

    exports dev.hawser.interop.ceph;
    exports dev.hawser.interop.easyrdma;
}
