# The roles that aws.yaml names. Ray's own cannot launch a worker that may use a bucket.
#   aws cloudformation deploy --template-file cluster/aws-roles.yaml --stack-name tellwhy \
#       --capabilities CAPABILITY_NAMED_IAM --parameter-overrides Bucket=my-bucket
AWSTemplateFormatVersion: "2010-09-09"
Parameters:
  Bucket: {Type: String, Description: "Holds the rows, models and outputs"}
Resources:
  Storage:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [s3:ListBucket, s3:GetBucketLocation]
            Resource: {Fn::Sub: "arn:aws:s3:::${Bucket}"}
          - Effect: Allow
            Action: [s3:GetObject, s3:PutObject, s3:DeleteObject, s3:AbortMultipartUpload]
            Resource: {Fn::Sub: "arn:aws:s3:::${Bucket}/*"}
          - Effect: Allow  # to pull the image
            Action:
              - ecr:GetAuthorizationToken
              - ecr:BatchCheckLayerAvailability
              - ecr:BatchGetImage
              - ecr:GetDownloadUrlForLayer
            Resource: "*"
  WorkerRole:
    Type: AWS::IAM::Role
    Properties:
      RoleName: tellwhy-worker
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: ec2.amazonaws.com}, Action: "sts:AssumeRole"}
      ManagedPolicyArns: [{Ref: Storage}]
  HeadRole:
    Type: AWS::IAM::Role
    Properties:
      RoleName: tellwhy-head
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: ec2.amazonaws.com}, Action: "sts:AssumeRole"}
      ManagedPolicyArns: [{Ref: Storage}]
      Policies:
        - PolicyName: autoscaler
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["ec2:Describe*", ec2:RunInstances, ec2:TerminateInstances, ec2:CreateTags]
                Resource: "*"
              - Effect: Allow
                Action: [iam:PassRole]
                Resource: {Fn::GetAtt: [WorkerRole, Arn]}
              - Effect: Allow  # to look the machine image up
                Action: [ssm:GetParameters]
                Resource: "arn:aws:ssm:*::parameter/aws/service/deeplearning/*"
  WorkerProfile:
    Type: AWS::IAM::InstanceProfile
    Properties: {InstanceProfileName: tellwhy-worker, Roles: [{Ref: WorkerRole}]}
  HeadProfile:
    Type: AWS::IAM::InstanceProfile
    Properties: {InstanceProfileName: tellwhy-head, Roles: [{Ref: HeadRole}]}
