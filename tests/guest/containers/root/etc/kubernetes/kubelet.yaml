# A kubelet with no API server, which runs the pods of one folder.
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
staticPodPath: /run/pods
cgroupDriver: systemd
enableServer: false
readOnlyPort: 0
healthzPort: 0
makeIPTablesUtilChains: false
resolvConf: ""
authentication: {webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
# Emulation is slow.
runtimeRequestTimeout: 10m
