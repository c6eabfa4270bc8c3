# A fleet in two network zones. This file has not been applied: no cluster was at hand when it was written.
#
# It needs the image from the Dockerfile, an empty PostgreSQL database, and three Secrets:
#   har-crawler         DATABASE_URL, STATUS_TOKEN (16 characters or more)
#   har-crawler-office  CRM_PASSWORD
#   har-crawler-dmz     SHOP_PASSWORD
apiVersion: v1
kind: ConfigMap
metadata:
  name: har-crawler
data:
  sites.toml: |
    database = "${DATABASE_URL}"
    output = "/var/lib/har-crawler"
    listen = "0.0.0.0:8765"
    token = "${STATUS_TOKEN}"
    parallel = 2

    [sites.crm]
    url = "https://crm.office.example/"
    zone = "office"
    login = { username = "crawler", password = "${CRM_PASSWORD}" }

    [sites.shop]
    url = "https://admin.shop.example/"
    zone = "dmz"
    login = { username = "crawler", password = "${SHOP_PASSWORD}" }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: har-crawler-office
spec:
  replicas: 2
  selector:
    matchLabels: {app: har-crawler, zone: office}
  template:
    metadata:
      labels: {app: har-crawler, zone: office}
    spec:
      nodeSelector: {example.com/network: office}  # the nodes that can reach this zone's sites
      terminationGracePeriodSeconds: 60  # to close the browsers and store the runs
      automountServiceAccountToken: false
      # Chromium's sandbox needs user namespaces, which the RuntimeDefault seccomp profile forbids. If your cluster
      # applies it, add a Localhost profile that allows clone, setns, unshare and chroot. Otherwise each crawl
      # logs a warning, and runs without the sandbox.
      securityContext: {runAsNonRoot: true}
      containers:
        - name: daemon
          image: registry.example.com/har-to-tools
          args: [har-crawler, daemon, --config, /etc/har-crawler/sites.toml, --zone, office]
          envFrom:
            - secretRef: {name: har-crawler}
            - secretRef: {name: har-crawler-office}
          securityContext: {allowPrivilegeEscalation: false}
          resources:
            requests: {cpu: "4", memory: 4Gi}  # for `parallel = 2`
            limits: {memory: 5Gi}
          # /healthz stays 200 while the database is down, so an outage restarts no pod.
          livenessProbe: {httpGet: {path: /healthz, port: 8765}, timeoutSeconds: 10, failureThreshold: 6}
          readinessProbe: {httpGet: {path: /healthz, port: 8765}, timeoutSeconds: 10}
          # Chromium is told to use /tmp in place of /dev/shm, so the 64 MiB of /dev/shm need not be raised.
          volumeMounts:
            - {name: config, mountPath: /etc/har-crawler}  # with a subPath, an edit would never arrive
            - {name: cache, mountPath: /var/lib/har-crawler}
      volumes:
        - {name: config, configMap: {name: har-crawler}}
        - {name: cache, emptyDir: {}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: har-crawler-dmz
spec:
  replicas: 2
  selector:
    matchLabels: {app: har-crawler, zone: dmz}
  template:
    metadata:
      labels: {app: har-crawler, zone: dmz}
    spec:
      nodeSelector: {example.com/network: dmz}
      terminationGracePeriodSeconds: 60
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true}
      containers:
        - name: daemon
          image: registry.example.com/har-to-tools
          args: [har-crawler, daemon, --config, /etc/har-crawler/sites.toml, --zone, dmz]
          envFrom:
            - secretRef: {name: har-crawler}
            - secretRef: {name: har-crawler-dmz}
          securityContext: {allowPrivilegeEscalation: false}
          resources:
            requests: {cpu: "4", memory: 4Gi}
            limits: {memory: 5Gi}
          livenessProbe: {httpGet: {path: /healthz, port: 8765}, timeoutSeconds: 10, failureThreshold: 6}
          readinessProbe: {httpGet: {path: /healthz, port: 8765}, timeoutSeconds: 10}
          volumeMounts:
            - {name: config, mountPath: /etc/har-crawler}
            - {name: cache, mountPath: /var/lib/har-crawler}
      volumes:
        - {name: config, configMap: {name: har-crawler}}
        - {name: cache, emptyDir: {}}
---
# Any daemon shows every site. The page uses plain HTTP, so put a TLS proxy in front of it.
apiVersion: v1
kind: Service
metadata:
  name: har-crawler
spec:
  selector: {app: har-crawler}
  ports:
    - {port: 80, targetPort: 8765}
