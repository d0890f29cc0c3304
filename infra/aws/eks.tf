resource "aws_eks_cluster" "this" {
  name     = var.name
  version  = var.kubernetes_version
  role_arn = aws_iam_role.this["cluster"].arn

  access_config {
    authentication_mode                         = "API"
    bootstrap_cluster_creator_admin_permissions = true
  }

  vpc_config {
    subnet_ids              = aws_subnet.private[*].id
    endpoint_private_access = true
    public_access_cidrs     = var.admin_cidrs
  }

  depends_on = [aws_iam_role_policy_attachment.managed]
}

resource "aws_eks_addon" "network" {
  cluster_name                = aws_eks_cluster.this.name
  addon_name                  = "vpc-cni"
  resolve_conflicts_on_create = "OVERWRITE"
  # Without this, the chart's NetworkPolicy is accepted and ignored.
  configuration_values = jsonencode({ enableNetworkPolicy = "true" })
}

resource "aws_eks_addon" "identity" {
  cluster_name = aws_eks_cluster.this.name
  addon_name   = "eks-pod-identity-agent"
}

locals {
  worker_label = { "k8s.dask.org/node-purpose" = "worker" }

  node_groups = {
    system = {
      instance_types = [var.system_instance_type]
      spot           = false
      min_nodes      = 1
      max_nodes      = 4
      disk_gib       = 50
      labels         = {}
      taints         = {}
    }
    workers = merge(var.workers, {
      min_nodes = 0
      labels    = local.worker_label
      taints    = { "k8s.dask.org/dedicated" = "worker" }
    })
  }
}

resource "aws_launch_template" "nodes" {
  for_each    = local.node_groups
  name_prefix = "${var.name}-${each.key}-"

  # One hop keeps pods from the node's own credentials.
  metadata_options {
    http_tokens                 = "required"
    http_put_response_hop_limit = 1
  }

  block_device_mappings {
    device_name = "/dev/xvda"

    ebs {
      volume_type           = "gp3"
      volume_size           = each.value.disk_gib
      encrypted             = true
      delete_on_termination = true
    }
  }
}

resource "aws_eks_node_group" "this" {
  for_each               = local.node_groups
  cluster_name           = aws_eks_cluster.this.name
  node_group_name_prefix = "${each.key}-"
  node_role_arn          = aws_iam_role.this["node"].arn
  subnet_ids             = aws_subnet.private[*].id
  ami_type               = "AL2023_x86_64_STANDARD"
  version                = aws_eks_cluster.this.version
  instance_types         = each.value.instance_types
  capacity_type          = each.value.spot ? "SPOT" : "ON_DEMAND"
  labels                 = each.value.labels

  launch_template {
    id      = aws_launch_template.nodes[each.key].id
    version = aws_launch_template.nodes[each.key].latest_version
  }

  scaling_config {
    min_size     = each.value.min_nodes
    desired_size = each.value.min_nodes
    max_size     = each.value.max_nodes
  }

  dynamic "taint" {
    for_each = each.value.taints

    content {
      key    = taint.key
      value  = taint.value
      effect = "NO_SCHEDULE"
    }
  }

  lifecycle {
    create_before_destroy = true
    # The autoscaler's to set.
    ignore_changes = [scaling_config[0].desired_size]
  }

  depends_on = [aws_route.private, aws_route_table_association.private, aws_eks_addon.network]
}

# With no node to look at, the autoscaler learns from these tags what a new one would offer.
resource "aws_autoscaling_group_tag" "workers" {
  for_each = merge(
    { "resources/ephemeral-storage" = "${floor(var.workers.disk_gib * 0.9) - 10}Gi" },
    { for key, value in local.worker_label : "label/${key}" => value },
    { for key, value in local.node_groups.workers.taints : "taint/${key}" => "${value}:NoSchedule" },
  )
  autoscaling_group_name = aws_eks_node_group.this["workers"].resources[0].autoscaling_groups[0].name

  tag {
    key                 = "k8s.io/cluster-autoscaler/node-template/${each.key}"
    value               = each.value
    propagate_at_launch = false
  }
}
