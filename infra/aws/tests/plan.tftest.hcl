mock_provider "aws" {
  mock_data "aws_availability_zones" {
    defaults = { names = ["eu-west-1a", "eu-west-1b", "eu-west-1c"] }
  }
  mock_data "aws_partition" {
    defaults = { partition = "aws" }
  }
  mock_resource "aws_s3_bucket" {
    defaults = { arn = "arn:aws:s3:::soil" }
  }
  mock_resource "aws_iam_role" {
    defaults = { arn = "arn:aws:iam::123456789012:role/mock" }
  }
  mock_resource "aws_iam_policy" {
    defaults = { arn = "arn:aws:iam::123456789012:policy/mock" }
  }
  mock_resource "aws_launch_template" {
    defaults = { id = "lt-0123456789abcdef0", latest_version = 1 }
  }
  mock_resource "aws_eks_cluster" {
    defaults = { certificate_authority = [{ data = "bW9jaw==" }] }
  }
  mock_resource "aws_eks_node_group" {
    defaults = { resources = [{ autoscaling_groups = [{ name = "mock" }], remote_access_security_group_id = "" }] }
  }
}
mock_provider "helm" {}
mock_provider "kubernetes" {}

variables {
  region           = "eu-west-1"
  bucket           = "soil"
  admin_cidrs      = ["203.0.113.0/24"]
  cors_origins     = ["https://maps.example.org"]
  releases         = ["weekly"]
  image            = { repository = "cloudmap", tag = "1" }
  gateway_password = "sixteen-characters"
  charts = {
    autoscaler = { repository = "https://charts.example.org", version = "1.0.0" }
    operator   = { repository = "https://charts.example.org", version = "1.0.0" }
    gateway    = { repository = "https://charts.example.org", version = "1.0.0" }
  }
}

run "everything" {
  command = plan

  assert {
    condition = alltrue([
      for key in ["block_public_acls", "block_public_policy", "ignore_public_acls", "restrict_public_buckets"] :
      aws_s3_bucket_public_access_block.this[key]
    ])
    error_message = "The bucket can be made public."
  }

  assert {
    condition = alltrue(flatten([
      for rule in aws_s3_bucket_lifecycle_configuration.this.rule :
      [for expiration in rule.expiration : expiration.expired_object_delete_marker]
    ]))
    error_message = "A lifecycle rule deletes live objects."
  }

  assert {
    condition = alltrue([
      for rule in aws_s3_bucket_cors_configuration.this[0].cors_rule :
      rule.allowed_methods == toset(["GET", "HEAD"]) && contains(rule.allowed_headers, "Range") && contains(rule.expose_headers, "Content-Range")
    ])
    error_message = "CORS must allow range reads and no writes."
  }

  assert {
    condition     = aws_eks_node_group.this["workers"].scaling_config[0].min_size == 0 && aws_eks_node_group.this["workers"].capacity_type == "SPOT"
    error_message = "Workers must be spot nodes that scale to zero."
  }

  assert {
    condition     = aws_eks_node_group.this["system"].capacity_type == "ON_DEMAND"
    error_message = "Schedulers must not be on spot nodes."
  }

  assert {
    condition = alltrue([
      for tolerations in [
        yamldecode(file("../../deploy/chart/values.yaml")).workers.tolerations,
        local.gateway_values.gateway.backend.worker.extraPodConfig.tolerations,
      ] :
      { for own in tolerations : own.key => own.value } == { for own in aws_eks_node_group.this["workers"].taint : own.key => own.value }
    ])
    error_message = "The chart's or the Gateway's workers do not tolerate their nodes."
  }

  assert {
    condition = alltrue([
      for key, value in yamldecode(output.chart_values).workers.nodeSelector :
      aws_eks_node_group.this["workers"].labels[key] == value && aws_autoscaling_group_tag.workers["label/${key}"].tag[0].value == value
    ])
    error_message = "The autoscaler cannot tell that a new node would suit a worker."
  }

  assert {
    condition     = keys(aws_eks_pod_identity_association.job) == ["cloudmap-gateway-worker", "weekly", "weekly-worker"]
    error_message = "Exactly the runs and the workers must get the job's role."
  }

  assert {
    condition = alltrue([
      for statement in jsondecode(aws_iam_policy.consumer.policy).Statement :
      alltrue([for resource in statement.Resource : startswith(resource, "arn:aws:s3:::soil")])
      && length(setsubtract(statement.Action, ["s3:GetObject", "s3:ListBucket"])) == 0
    ])
    error_message = "A consumer may do more than read this bucket."
  }
}

run "without_a_gateway_or_cors" {
  command = plan

  variables {
    gateway_password = ""
    cors_origins     = []
    charts = {
      autoscaler = { repository = "https://charts.example.org", version = "1.0.0" }
      operator   = { repository = "https://charts.example.org", version = "1.0.0" }
    }
  }

  assert {
    condition     = length(helm_release.gateway) + length(aws_s3_bucket_cors_configuration.this) == 0 && length(aws_eks_pod_identity_association.job) == 2
    error_message = "Something that was not asked for is created."
  }
}

run "refuses_an_open_gateway" {
  command = plan

  variables {
    gateway_password = ""
  }

  expect_failures = [helm_release.gateway]
}

run "refuses_an_open_api" {
  command = plan

  variables {
    admin_cidrs = ["0.0.0.0/0"]
  }

  expect_failures = [var.admin_cidrs]
}
